import { afterEach, describe, expect, it, vi } from 'vitest';
import { TickwrightError } from '@tickwright/core';
import { createClient } from './client.ts';

const url = 'http://127.0.0.1:1';
const task = { name: 'n', runtime: 'agent:a', schedule: { cron: '* * * * *' }, routine: [{ tool: 't' }] };
const ok = () => Response.json({ id: 'x' });
const problem = (code) => () => {
  const error = new TickwrightError(code, 'the detail');
  return Response.json(error.toProblem(), { status: error.status });
};
const cut = () => Promise.reject(new TypeError('fetch failed', { cause: new Error('ECONNRESET') }));

/** A client whose requests get `answers` in turn; the last one repeats. */
function scripted(answers, options = {}) {
  const requests = [];
  const fetch = async (target, init) => {
    requests.push({ target, ...init });
    return answers[Math.min(requests.length, answers.length) - 1](init);
  };
  return { client: createClient({ url, key: 'k', fetch, ...options }), requests };
}

afterEach(() => vi.unstubAllEnvs());

describe('retries', () => {
  it('repeats a POST under one idempotency key after a cut, a 503 and a 429', async () => {
    const { client, requests } = scripted([cut, problem('unavailable'), problem('rate_limited'), ok]);
    await expect(client.tasks.register(task)).resolves.toEqual({ id: 'x' });
    await client.tasks.register(task);
    const keys = requests.map(({ headers }) => headers['idempotency-key']);
    expect(keys.slice(0, 4)).toEqual(Array(4).fill(keys[0]));
    expect(keys[4]).not.toBe(keys[0]);
  });

  it.each(['not_found', 'quota_exceeded', 'internal'])('does not repeat after %s', async (code) => {
    const { client, requests } = scripted([problem(code)]);
    await expect(client.tasks.get('a')).rejects.toMatchObject({ code, message: 'the detail' });
    expect(requests).toHaveLength(1);
  });

  it('names the address and the cause when it gives up', async () => {
    const { client, requests } = scripted([cut], { retries: 1 });
    await expect(client.tasks.list()).rejects.toThrow(`cannot reach the API at ${url} (ECONNRESET)`);
    expect(requests).toHaveLength(2);
  });

  it('gives up on a silent server', async () => {
    const silent = ({ signal }) => new Promise((_, reject) => (signal.onabort = () => reject(signal.reason)));
    const { client } = scripted([silent], { retries: 0, timeout: '20ms' });
    await expect(client.tasks.list()).rejects.toThrow('did not answer within 20ms');
  });

  it.each([
    [200, 'internal'],
    [301, 'internal'],
    [404, 'internal'],
    [502, 'unavailable'],
  ])('says so when a %i is not from Tickwright', async (status, code) => {
    const { client } = scripted([() => new Response('<html>', { status })], { retries: 0 });
    const message = expect.stringContaining(`answered ${status} "<html>", which is not a Tickwright reply`);
    await expect(client.tasks.list()).rejects.toMatchObject({ code, message });
  });
});

describe('requests', () => {
  it('keeps ids, owners and filters as text', async () => {
    const { client, requests } = scripted([ok]);
    const since = new Date(0) as never;
    await client.as('user:작 %').tasks.history('a/../b?c#d', { since, limit: 5, cursor: undefined });
    expect(requests[0]).toMatchObject({
      target: `${url}/v1/tasks/a%2F..%2Fb%3Fc%23d/runs?since=1970-01-01T00:00:00.000Z&limit=5`,
      headers: { 'tickwright-owner': 'user:%EC%9E%91%20%25' },
    });
  });

  it.each(['', '.', '..'])('sends nothing for the id %j', async (id) => {
    const { client, requests } = scripted([ok]);
    await expect(client.tasks.history(id)).rejects.toMatchObject({ code: 'not_found' });
    expect(requests).toEqual([]);
  });

  it('refuses what JSON would change', async () => {
    const { client, requests } = scripted([ok]);
    const cycle: unknown[] = [];
    cycle.push(cycle);
    for (const value of [NaN, 1n, new Map(), new Set(), () => 1, cycle]) {
      const routine = [{ tool: 't', params: { value } }];
      await expect(client.tasks.register({ ...task, routine })).rejects.toMatchObject({
        field: value === cycle ? 'routine' : 'routine[0].params.value',
      });
    }
    expect(requests).toEqual([]);
  });

  it.each([[null], [{}], [[]], ['\ud800']])('refuses the filter %j rather than dropping it', async (key) => {
    const { client } = scripted([ok]);
    await expect(client.tasks.list({ key: key as never })).rejects.toMatchObject({ field: 'key' });
  });
});

describe('options', () => {
  it('come from the environment', async () => {
    vi.stubEnv('TICKWRIGHT_URL', `${url}/behind/`);
    vi.stubEnv('TICKWRIGHT_KEY', 'from-env\r\n');
    const { client, requests } = scripted([ok], { url: undefined, key: undefined });
    await client.tasks.list();
    expect(requests[0].target).toBe(`${url}/behind/v1/tasks`);
    expect(requests[0].headers.authorization).toBe('Bearer from-env');
  });

  it.each([
    [{ url: 'localhost:7420' }, /url: must be an address/],
    [{ url: 'http://me:secret@127.0.0.1' }, /url: must hold no user name/],
    [{ key: 'secret\nmore' }, /key: must be one line/],
    [{ timeout: 5 }, /timeout: the bare number 5 is ambiguous/],
    [{ apiKey: 'secret' }, /apiKey: unknown field/],
  ])('refuses %j without showing a secret', (options, message) => {
    expect(() => createClient(options as never)).toThrow(message);
    expect(() => createClient(options as never)).not.toThrow(/secret/);
  });
});

describe('activity.follow', () => {
  const stream = (text) => () => new Response(text, { headers: { 'content-type': 'text/event-stream' } });

  it('resumes from the last whole frame, outlives a failing listener, and ends at a refusal', async () => {
    const { client, requests } = scripted([
      stream(': position 1-0\n\n'),
      stream(': position 1-0\n\ndata: {"id":"2-0"}\n\ndata: {"id":"3-0"}\n\ndata: {"id":"4'),
      problem('unauthorized'),
    ]);
    const heard = [];
    const errors = [];
    const listener = ({ id }) => {
      heard.push(id);
      if (id === '2-0') throw new Error('mine');
    };
    await client.activity.follow(listener, { types: [], onError: (error) => errors.push(error) });
    await vi.waitFor(
      () => expect(errors).toMatchObject([{ message: 'mine' }, { code: 'unauthorized' }]),
      20_000,
    );
    expect(heard).toEqual(['2-0', '3-0']);
    expect(requests.map(({ headers }) => headers['last-event-id'])).toEqual([undefined, '1-0', '3-0']);
  });
});
