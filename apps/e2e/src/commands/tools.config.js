import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const tools = {
  /** Runs until the test creates the file. */
  hold: {
    async run({ until }, ctx) {
      ctx.log.info('holding');
      while (!existsSync(until)) await sleep(20);
      return 'released';
    },
  },
  careless: {
    async run() {
      Promise.reject(new Error('forgotten promise'));
      await sleep(1);
      return 'done';
    },
  },
};

export default { runtimes: [{ id: 'agent:commands', tools }] };
