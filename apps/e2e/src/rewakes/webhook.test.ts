import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DAY, HOUR } from '@tickwright/core';
import { expect, test } from 'vitest';
import { RUNTIME, eventually } from '../support/index.ts';
import { SECRET, onEvent, postSigned, postWebhook, rewake, sign, withHook } from './rig.ts';

const EVENT = { eventType: 'approval', eventKey: 'k' };
const BODY = JSON.stringify(EVENT);

/** Written from the Standard Webhooks text, so that it does not share a mistake with the library. */
function standardHeaders(body: string, { id = 'msg_1', key = Buffer.from(SECRET), age = 0 } = {}) {
  const timestamp = String(Math.floor(Date.now() / 1000) - age);
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
}

test('the signature covers the bytes as sent, however they are spelt or split', async () => {
  const world = await withHook();
  const { url } = await world.startApi();
  await world.schedule(onEvent('k'));
  const bytes = Buffer.from(
    '{ "eventType" :"approval",\r\n\t"eventKey":"\\u006b", "payload":{"n":1.0,"id":1234567890123456789,"s":"작업\\u00e9"} }\n',
  );
  const middle = bytes.indexOf('작') + 1;
  const headers = { 'content-type': 'application/json', 'x-rewake-signature': `sha256=${sign(bytes)}` };
  const post = request(`${url}/rewake/events`, { method: 'POST', headers });
  await new Promise((written) => post.write(bytes.subarray(0, middle), written));
  await nextTurn();
  const [response] = await once(post.end(bytes.subarray(middle)), 'response');
  expect(JSON.parse((await response.toArray()).join(''))).toEqual({ matched: 1, idempotentReplay: false });
  expect((await world.called()).rewake!.payload).toEqual({ n: 1, id: '1234567890123456789', s: '작업é' });
});

test('the content type plays no part', async () => {
  const { url } = await (await withHook()).startApi();
  for (const type of ['', 'json', 'text/plain; charset=latin1', 'application/x-www-form-urlencoded']) {
    const headers = { 'content-type': type };
    const replies = [await postSigned(url, EVENT, headers), await postWebhook(url, BODY, headers)];
    expect([type, ...replies.map(({ status }) => status)]).toEqual([type, 200, 401]);
  }
});

test('a bad signature or body gets its answer and changes nothing', async () => {
  const world = await withHook();
  const { url } = await world.startApi();
  await world.schedule(onEvent('k'));
  const before = await world.storedKeys();
  const hex = (signature: string) => ({ 'x-rewake-signature': signature });
  const signed = (body: string | Buffer) => [body, hex(sign(body))] as const;
  const cases = [
    [401, BODY, {}],
    [401, BODY, hex('')],
    [401, BODY, hex(sign(BODY).slice(2))],
    [401, BODY, hex(`${sign(BODY)}00`)],
    [401, BODY, hex('z'.repeat(64))],
    [401, BODY, hex(sign(BODY, 'another-secret-entirely'))],
    [401, JSON.stringify(EVENT, null, 1), hex(sign(BODY))],
    [401, 'not JSON, and not signed', hex(sign(BODY))],
    [401, `${BODY} `, standardHeaders(BODY)],
    [401, BODY, standardHeaders(BODY, { age: 600 })],
    [401, BODY, standardHeaders(BODY, { age: -600 })],
    [401, BODY, { ...standardHeaders(BODY), 'webhook-id': 'msg_2' }],
    [400, ...signed('')],
    [400, ...signed('{"eventType":')],
    [400, ...signed('[]')],
    [400, ...signed('null')],
    [400, ...signed(Buffer.from([0x7b, 0x22, 0xff, 0x22, 0x3a, 0x31, 0x7d]))],
    [422, ...signed('{"eventType":"approval"}')],
    [422, ...signed(JSON.stringify({ ...EVENT, payload: 'text' }))],
    [422, ...signed(JSON.stringify({ ...EVENT, owner: 'alice' }))],
    [422, ...signed(JSON.stringify({ ...EVENT, paylod: {} }))],
    [413, ...signed(JSON.stringify({ ...EVENT, payload: { text: 'x'.repeat(300_000) } }))],
    [413, ...signed(BODY + ' '.repeat(2 ** 21))],
  ] as const;
  for (const [index, [status, body, headers]] of cases.entries()) {
    const reply = await postWebhook(url, body, { ...headers, 'x-rewake-idempotency-key': 'same' });
    expect([index, reply.status, reply.body.status]).toEqual([index, status, status]);
  }
  const off = await world.startApi([]);
  expect(await postSigned(off.url, EVENT)).toMatchObject({
    status: 503,
    body: { detail: expect.stringMatching(/WEBHOOK_SECRET/) },
  });
  expect(await world.storedKeys()).toEqual(before);

  // None of those tries used the key up.
  const reply = await postSigned(url, EVENT, { 'x-rewake-idempotency-key': 'same' });
  expect(reply.body).toEqual({ matched: 1, idempotentReplay: false });
});

test('both secrets of a rotation work in both schemes, and the body names the owner', async () => {
  const world = await withHook();
  const key = Buffer.from('twenty-four random bytes');
  const next = `whsec_${key.toString('base64')}`;
  const { url } = await world.startApi([next, SECRET]);
  const body = JSON.stringify({ ...EVENT, owner: 'user:alice' });
  await world.engine.as('user:bob').rewakes.schedule(rewake(onEvent('k')));
  for (const headers of [
    { 'x-rewake-signature': sign(body).toUpperCase() },
    { 'x-rewake-signature': sign(body, next) },
    standardHeaders(body),
    standardHeaders(body, { id: 'msg_2', key }),
  ]) {
    await world.engine.as('user:alice').rewakes.schedule(rewake(onEvent('k')));
    expect((await postWebhook(url, body, headers)).body).toEqual({ matched: 1, idempotentReplay: false });
  }
  const replayed = await postWebhook(url, body, {
    ...standardHeaders(body),
    'x-rewake-idempotency-key': 'new',
  });
  expect(replayed.body).toEqual({ matched: 1, idempotentReplay: true });

  await expect(world.startApi(['short'])).rejects.toThrow(/16 characters/);
  await expect(world.startApi(['whsec_not base64 at all!'])).rejects.toThrow(/base64/);
});

test('a repeat completes an event that reached only some partitions, with its first payload', async () => {
  const world = await withHook(undefined, { partitions: 3 });
  const { url } = await world.startApi();
  await Promise.all(
    Array.from({ length: 12 }, (_, index) =>
      world.schedule(onEvent('k'), { runtime: `${RUNTIME}:${index}` }),
    ),
  );
  const post = (eventKey: string, n: number, key: string) =>
    postSigned(url, { ...EVENT, eventKey, payload: { n } }, { 'x-rewake-idempotency-key': key });

  // Finds the key's partition, then leaves what a sender leaves that dies after its first write.
  await post('probe', 0, 'one');
  const [held] = await world.redis.keys(`${world.settings.prefix}:*:idempotency:*`);
  expect(await world.redis.pttl(held!)).toBeGreaterThan(DAY - HOUR);
  await world.redis.del(held!);
  const { redis, bases } = world;
  const broken = bases.filter((base) => !held!.startsWith(base)).map((base) => `${base}last-id`);
  const clocks = await Promise.all(broken.map((key) => redis.get(key)));
  await Promise.all(broken.map((key) => redis.multi().del(key).rpush(key, 'unreadable').exec()));
  expect((await post('k', 1, 'one')).status).toBe(500);
  await Promise.all(broken.map((key, index) => redis.set(key, clocks[index]!)));

  expect((await post('k', 2, 'one')).body).toEqual({ matched: 12, idempotentReplay: true });
  await eventually(async () => (await world.engine.rewakes.list()).items.length === 0);
  expect(world.calls.map(({ rewake }) => rewake!.payload)).toEqual(Array(12).fill({ n: 1 }));
});
