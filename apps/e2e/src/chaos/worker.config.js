import { randomUUID } from 'node:crypto';
import { openSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { configOf } from './runtimes.js';

const journal = openSync(process.env.CHAOS_JOURNAL, 'a');

/** The side effect. It is one append, so it outlives a kill and is ordered among all workers. */
function record(entry) {
  // Not Date.now(), which is skewed in some workers.
  const at = Math.round(performance.timeOrigin + performance.now());
  writeSync(journal, `${JSON.stringify({ ...entry, at, pid: process.pid })}\n`);
}

export default configOf({ record, sleep, newReceipt: randomUUID });
