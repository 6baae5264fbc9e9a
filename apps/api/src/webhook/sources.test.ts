import { createHmac } from 'node:crypto';
import { afterEach, expect, test, vi } from 'vitest';
import { WebhookSource } from './sources.ts';

const sourceOf = (scheme, secret, more = {}) =>
  new WebhookSource('in', { scheme, secret, eventType: 't', eventKey: 'k', ...more });
const hmac = (secret, text) => createHmac('sha256', secret).update(text).digest('hex');

function deliver({ scheme, secret, body, headers, at = 0 }, more = {}) {
  vi.setSystemTime(at * 1000);
  return sourceOf(scheme, secret, more).receive({ bytes: Buffer.from(body), headers });
}

afterEach(() => vi.useRealTimers());

const SECRET = 'whsec_0123456789abcdef';

// The signatures are not ours: Stripe's is from its Node library, and the other two are published examples.
const stripe = {
  scheme: 'stripe',
  secret: SECRET,
  at: 1_900_000_000,
  body: '{"id":"evt_1","type":"invoice.paid","note":"café"}',
  headers: {
    'stripe-signature': 't=1900000000,v1=d72608e6f4c9a042f2ecf4865c80f4eec9802e42bc112cca1126f2a638345907',
  },
};
const standard = {
  scheme: 'standard',
  secret: 'whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw',
  at: 1_614_265_330,
  body: '{"test": 2432232314}',
  headers: {
    'webhook-id': 'msg_p5jXN8AQM9LWM0D4loKWxJek',
    'webhook-timestamp': '1614265330',
    'webhook-signature': 'v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=',
  },
};
const slackCommand = {
  scheme: 'slack',
  secret: '8f742231b10e8888abcd99yyyzzz85a5',
  at: 1_531_420_618,
  body:
    'token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar' +
    '&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com' +
    '%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c',
  headers: {
    'x-slack-request-timestamp': '1531420618',
    'x-slack-signature': 'v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503',
  },
};

const github = (body, event = 'push') => ({
  scheme: 'github',
  secret: SECRET,
  body,
  headers: {
    'x-hub-signature-256': `sha256=${hmac(SECRET, body)}`,
    'x-github-event': event,
    'x-github-delivery': 'd-1',
  },
});
const slack = (body) => ({
  scheme: 'slack',
  secret: SECRET,
  body,
  headers: { 'x-slack-request-timestamp': '0', 'x-slack-signature': `v0=${hmac(SECRET, `v0:0:${body}`)}` },
});

test.each([
  [stripe, 'evt_1', { note: 'café' }],
  [standard, 'msg_p5jXN8AQM9LWM0D4loKWxJek', { test: 2432232314 }],
  [
    slackCommand,
    '398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c',
    { command: '/webhook-collect' },
  ],
])('a delivery of $scheme is taken for five minutes, and only as it was signed', (delivery, id, payload) => {
  expect(deliver({ ...delivery, at: delivery.at + 300 })).toMatchObject({ id, event: { payload } });
  expect(deliver({ ...delivery, secret: [`whsec_${'A'.repeat(32)}`, delivery.secret] })).toMatchObject({
    id,
  });
  for (const change of [
    { at: delivery.at + 301 },
    { body: `${delivery.body} ` },
    { headers: {} },
    { secret: `whsec_${'A'.repeat(32)}` },
  ])
    expect(() => deliver({ ...delivery, ...change })).toThrow(expect.objectContaining({ status: 401 }));
});

test("GitHub's published signature passes, which leaves its body to be refused", () => {
  const headers = {
    'x-hub-signature-256': 'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17',
  };
  const example = { scheme: 'github', secret: "It's a Secret to Everybody", headers };
  expect(() => deliver({ ...example, body: 'Hello, World!' })).toThrow(
    expect.objectContaining({ status: 400 }),
  );
  expect(() => deliver({ ...example, body: 'Hello, World?' })).toThrow(
    expect.objectContaining({ status: 401 }),
  );
});

test("any of Stripe's v1 signatures will do, and no v0", () => {
  const [time, signature] = stripe.headers['stripe-signature'].split(',');
  const signed = (header) => () => deliver({ ...stripe, headers: { 'stripe-signature': header } });
  expect(signed(`${time},v1=${'0'.repeat(64)},${signature},v0=1`)).not.toThrow();
  expect(signed(`${time},${signature.replace('v1', 'v0')}`)).toThrow(/no v1/);
});

test('a form gives the same event as JSON, with templates filled in once', () => {
  const json = '{"number":7,"title":"a+b & ${{ 1 }} é","id":12345678901234567890}';
  const fields = { eventType: 'github.${{ headers["x-github-event"] }}', eventKey: '${{ body.number }}' };
  const payload = { number: 7, title: 'a+b & ${{ 1 }} é', id: '12345678901234567890' };
  for (const body of [json, String(new URLSearchParams({ payload: json }))])
    expect(deliver(github(body), fields)).toEqual({
      id: 'd-1',
      event: { eventType: 'github.push', eventKey: '7', payload },
    });
  expect(() => deliver(github('{}'), fields)).toThrow(/^eventKey: "body.number": No such key/);
});

test('a handshake is answered and makes no event', () => {
  expect(deliver(github('{"zen":"x"}', 'ping'))).toEqual({ answer: {} });
  expect(deliver(slack('{"type":"url_verification","challenge":"c"}'))).toEqual({
    answer: { challenge: 'c' },
  });
  expect(deliver(slack('{"type":"event_callback","event_id":"Ev1"}'))).toMatchObject({ id: 'Ev1' });
});

test.each([
  [{ scheme: 'GitHub' }, /^in\.scheme: .*github/],
  [{ secret: 'short' }, /^in\.secret: needs at least 16/],
  [{ secret: '${GITHUB_WEBHOOK_SECRET}' }, /^in\.secret: variables are not filled in/],
  [{ scheme: 'standard', secret: 'whsec_!!!!!!!!!!!!!!!!' }, /^in\.secret: .*base64/],
  [{ eventKey: '{{ body.id }}' }, /^in\.eventKey: would not be filled in/],
  [{ eventKey: '${{ payload.id }}' }, /^in\.eventKey: .*no variable "payload"/],
  [{ eventType: '${{ headers["X-GitHub-Event"] }}' }, /^in\.eventType: .*lower case/],
  [{ owner: 'alice' }, /^in\.owner: /],
])('a source with %j is refused', (fields, message) => {
  expect(() => sourceOf('github', SECRET, fields)).toThrow(message);
});
