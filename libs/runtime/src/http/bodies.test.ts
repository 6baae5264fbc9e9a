import { expect, test } from 'vitest';
import { encodeBody } from './request-body.ts';
import { requestSchema } from './request-schema.ts';
import { bodyOf } from './response-body.ts';

const PNG = '\x89PNG\r\n\x1a\n\0\0\0\r';
const FEED = '<?xml version="1.0" encoding="ISO-8859-2"?>';

test.each([
  ['application/rss+xml', `${FEED}<a>\xb3</a>`, `${FEED}<a>ł</a>`],
  ['text/xml; charset=utf-8', `${FEED}\xc5\x82`, `${FEED}ł`],
  ['text/html', '<meta charset="euc-kr">\xc7\xd1', '<meta charset="euc-kr">한'],
  ['text/plain', '<meta charset="euc-kr">\xc3\xa9', '<meta charset="euc-kr">é'],
  ['text/plain; charset=windows-1252', '\x80', '€'],
  ['text/csv', 'caf\xe9', 'café'],
  ['text/plain; charset=utf-8', '\xff\xfea\0', 'a'],
  ['text/plain; charset=nonsense', '\xc3\xa9', 'é'],
  ['image/svg+xml', '<svg/>', '<svg/>'],
  [null, '\xc3\xa9', 'é'],
  ['image/png', '', ''],
  ['Application/JSON', '\xef\xbb\xbf{"id":1234567890123456789}', { id: '1234567890123456789' }],
  ['application/json', 'not JSON', 'not JSON'],
])('a response of %s is read as a browser reads it (%#)', (type, bytes, body) => {
  expect(bodyOf(Buffer.from(bytes, 'latin1'), type)).toEqual({ body });
});

test.each(['image/png', 'application/octet-stream; charset=utf-8', 'text/plain', null])(
  'bytes under %s come as base64',
  (type) => {
    expect(bodyOf(Buffer.from(PNG, 'latin1'), type)).toEqual({ body: btoa(PNG), bodyEncoding: 'base64' });
  },
);

test.each(['application/x-www-form-urlencoded; charset=utf-8', 'multipart/form-data'])(
  'an object under %s is sent as a form, and a nested one is refused',
  async (given) => {
    const headers = { 'Content-Type': given };
    const { text, type } = await encodeBody({ q: 'a&b=é', n: [1, true] }, headers);
    const form = await new Response(text, { headers: { 'content-type': type } }).formData();
    expect([...form].join(' ')).toBe('q,a&b=é n,1 n,true');
    const request = { url: 'https://example.com', method: 'POST', headers, body: { a: { b: 1 } } };
    expect(requestSchema.safeParse(request).error.issues).toMatchObject([{ path: ['body', 'a'] }]);
  },
);
