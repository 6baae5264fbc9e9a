import { startApi } from '@tickwright/api';
import { createClient } from '@tickwright/client';
import { isOpen } from '@tickwright/core';
import { startWorker } from '@tickwright/engine';
import { pino } from 'pino';
import { z } from 'zod';
import { cleanUpLater } from './cleanup.ts';
import { eventually } from './eventually.ts';
import { defaultPartitions, sharedRedisUrl, uniquePrefix } from './redis.ts';

export const API_ADMIN_KEY = 'the-admin-key-of-the-tests';

const tools = {
  greet: { input: z.object({ name: z.string() }), run: ({ name }) => `Hello ${name}` },
  echo: { run: (input) => input },
};

/** A task for `startPlatform`'s worker. Its tick is years apart, so it runs only when a test says so. */
export const greeting = (changes = {}) => ({
  name: 'Greeting',
  runtime: 'agent:demo',
  schedule: { cron: '0 0 29 2 *' },
  routine: [{ tool: 'greet', params: { name: 'Alice' } }],
  ...changes,
});

/** An API and a worker in this process, on a store of their own. The worker has agent:demo and agent:other. */
export async function startPlatform({ redis = sharedRedisUrl(), settings: extra = {} } = {}) {
  const settings = { prefix: uniquePrefix(), partitions: defaultPartitions(redis), ...extra };
  const logs: string[] = [];
  const logger = pino({}, { write: (line) => logs.push(line) });

  async function addWorker(runtimes: object[]) {
    const worker = await startWorker({
      redis,
      settings,
      config: { runtimes },
      logger: pino({ level: 'silent' }),
    });
    cleanUpLater(() => worker.close());
    return worker;
  }

  async function addApi(options = {}) {
    const api = await startApi({ redis, settings, logger, adminKey: API_ADMIN_KEY, port: 0, ...options });
    cleanUpLater(() => api.close());
    const clientFor = (key: string) => createClient({ url: api.url, key, retries: 0 });
    /** A raw request, as the admin unless `key` says otherwise. */
    async function request(
      method: string,
      path: string,
      { key = API_ADMIN_KEY, headers = {}, body }: any = {},
    ) {
      const response = await fetch(api.url + path, {
        method,
        headers: { ...(key ? { authorization: `Bearer ${key}` } : {}), ...headers },
        body: body?.constructor === Object ? JSON.stringify(body) : body,
        redirect: 'manual',
      });
      const text = await response.text();
      const isJson = response.headers.get('content-type')?.includes('json');
      return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
    }
    return { ...api, admin: clientFor(API_ADMIN_KEY), clientFor, request };
  }

  const worker = await addWorker(['agent:demo', 'agent:other'].map((id) => ({ id, tools })));
  const api = await addApi();
  async function runToEnd(taskId: string) {
    const { id } = await api.admin.tasks.run(taskId);
    return eventually(async () => {
      const run = await api.admin.runs.get(id);
      return !isOpen(run.status) && run;
    });
  }
  return { ...api, settings, logs, worker, addApi, addWorker, runToEnd };
}

export type Platform = Awaited<ReturnType<typeof startPlatform>>;

/** Starts a run of Alice's that asks Kim and Lee, and resolves once it waits for them. */
export async function askForApproval({ admin }: Platform, approval = {}) {
  const routine = [{ approval: { prompt: 'Refund?', approvers: ['user:kim', 'user:lee'], ...approval } }];
  const { id: runId } = await admin.as('user:alice').runs.start({ runtime: 'agent:demo', routine });
  const id = await eventually(async () => (await admin.runs.get(runId)).approvalId ?? false);
  const linkOf = async (approver: string) => (await admin.approvals.link(id, { approver })).url;
  return { id, runId, linkOf };
}
