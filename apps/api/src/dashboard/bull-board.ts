import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { FastifyAdapter } from '@bull-board/fastify';
import type { FastifyInstance } from 'fastify';
import type { Services } from '../services.ts';
import { mayChange, reserveForOperators } from './page-policy.ts';
import { CONSOLE_PATH } from './console.ts';
import { SIGN_OUT_PATH } from './pages.ts';

export const BOARD_PATH = '/admin/queues';

const OUTSIDE_LINK = /<link href="https:[^>]*>/g;
const READ_ONLY = { readOnlyMode: true, allowRetries: false, allowCompletedRetries: false };

export async function bullBoardRoutes(scope: FastifyInstance, { engine }: Services): Promise<void> {
  const serverAdapter = new FastifyAdapter();
  const uiConfig = {
    boardTitle: 'Tickwright',
    miscLinks: [
      { text: 'Console', url: CONSOLE_PATH },
      { text: 'Sign out', url: SIGN_OUT_PATH },
    ],
  };
  const board = createBullBoard({ queues: [], serverAdapter, options: { uiConfig } });
  // bull-board's own handler would show any error's text, and answer our refusals with a 500.
  serverAdapter.setErrorHandler((error) => {
    throw error;
  });
  reserveForOperators(scope);

  // A queue appears whenever a worker of a new pool starts.
  scope.addHook('preHandler', async ({ routeOptions }) => {
    if (!routeOptions.url?.startsWith(`${BOARD_PATH}/api/`)) return;
    board.replaceQueues((await engine.queues()).map((queue) => new BullMQAdapter(queue)));
  });

  // Hides the buttons that a viewer would be refused.
  scope.addHook('preSerialization', async ({ caller }, _reply, payload: { queues?: object[] }) =>
    !payload.queues || mayChange(caller)
      ? payload
      : { ...payload, queues: payload.queues.map((queue) => ({ ...queue, ...READ_ONLY })) },
  );

  // The page links web fonts. Its policy would block them, but with an error in the browser's console.
  scope.addHook('onSend', async (_request, reply, payload) => {
    const isPage = String(reply.getHeader('content-type')).startsWith('text/html');
    return isPage && typeof payload === 'string' ? payload.replace(OUTSIDE_LINK, '') : payload;
  });

  await scope.register(serverAdapter.registerPlugin(), { prefix: BOARD_PATH });
}
