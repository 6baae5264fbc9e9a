import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { FastifyAdapter } from '@bull-board/fastify';
import { TickwrightError } from '@tickwright/core';
import type { FastifyInstance } from 'fastify';
import { isRead } from '../access/same-origin.ts';
import type { Services } from '../services.ts';
import { mayChange, reserveForOperators } from './page-policy.ts';
import { CONSOLE_PATH } from './console.ts';
import { type ShownJob, labelJob } from './job-labels.ts';
import { SIGN_OUT_PATH } from './pages.ts';

export const BOARD_PATH = '/admin/queues';

const OUTSIDE_LINK = /<link href="https:[^>]*>/g;
const OUR_FILES = `<link rel="stylesheet" href="${CONSOLE_PATH}/assets/board.css">
<script type="module" src="${CONSOLE_PATH}/assets/board.js"></script>`;

const RUNS_QUEUE = {
  allowRetries: false,
  description: 'A job carries up to 100 runs. The console has every failed run.',
};
/** Workers also look for what is due by themselves, so this queue cannot hold anything back. */
const TICKS_QUEUE = {
  allowRetries: false,
  description: 'These jobs only wake a worker. To hold work back, pause the runs queue.',
};

/** The controls that do what they say. The records decide what runs, so changing a job would not. */
const WORKING_CONTROL = /\/api\/queues(\/:queueName)?\/(pause|resume|concurrency|rate-limit(\/release)?)$/;

interface Shown {
  queues?: { jobs: ShownJob[] }[];
  job?: ShownJob;
}

export async function bullBoardRoutes(scope: FastifyInstance, { engine }: Services): Promise<void> {
  const serverAdapter = new FastifyAdapter();
  const uiConfig = {
    boardTitle: 'Tickwright',
    miscLinks: [
      { text: 'Console', url: CONSOLE_PATH },
      { text: 'Failed runs', url: `${CONSOLE_PATH}/runs?status=FAILURE` },
      { text: 'Sign out', url: SIGN_OUT_PATH },
    ],
  };
  const board = createBullBoard({ queues: [], serverAdapter, options: { uiConfig } });
  // bull-board's own handler would show any error's text, and answer our refusals with a 500.
  serverAdapter.setErrorHandler((error) => {
    throw error;
  });
  reserveForOperators(scope);

  scope.addHook('preHandler', async (request) => {
    const { url = '' } = request.routeOptions;
    if (!url.startsWith(`${BOARD_PATH}/api/`)) return;
    if (!isRead(request) && !WORKING_CONTROL.test(url)) {
      const message = 'jobs cannot be added, changed or removed; run, cancel or resume work in the console';
      throw new TickwrightError('forbidden', message);
    }
    // A queue appears whenever a worker of a new pool starts.
    const adapters = (await engine.queues()).map(async (queue) => {
      if (queue.name.split('.')[1] === 'runs') return new BullMQAdapter(queue, RUNS_QUEUE);
      // One that was paused by other means makes ticks late, so it can be resumed.
      return new BullMQAdapter(queue, { ...TICKS_QUEUE, readOnlyMode: !(await queue.isPaused()) });
    });
    board.replaceQueues(await Promise.all(adapters));
  });

  scope.addHook('preSerialization', async ({ caller }, _reply, payload: Shown) => {
    if (payload.job) return { ...payload, job: await labelJob(engine, payload.job) };
    if (!payload.queues) return payload;
    const queues = payload.queues.map(async (queue) => ({
      ...queue,
      // Hides the buttons that a viewer would be refused.
      ...(!mayChange(caller) && { readOnlyMode: true }),
      jobs: await Promise.all(queue.jobs.map((job) => labelJob(engine, job))),
    }));
    return { ...payload, queues: await Promise.all(queues) };
  });

  // The page links web fonts. Its policy would block them, but with an error in the browser's console.
  scope.addHook('onSend', async (_request, reply, payload) => {
    const isPage = String(reply.getHeader('content-type')).startsWith('text/html');
    if (!isPage || typeof payload !== 'string') return payload;
    return payload.replace(OUTSIDE_LINK, '').replace('</head>', `${OUR_FILES}</head>`);
  });

  await scope.register(serverAdapter.registerPlugin(), { prefix: BOARD_PATH });
}
