import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { finished } from 'node:stream/promises';
import { type Activity, POSITION_COMMENT } from '@tickwright/core';

const HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  'cache-control': 'no-store, no-transform',
  'x-accel-buffering': 'no',
};

/** One follower's server-sent events. It writes nothing before its first frame, so a refusal can still be a problem. */
export class EventStream {
  readonly closed: Promise<void>;
  private readonly ending = new AbortController();
  private position = '';

  constructor(private readonly response: ServerResponse) {
    const stop = (): void => {
      this.ending.abort();
    };
    this.closed = finished(response).then(stop, stop);
  }

  /** Resolves when there is room for more, so a slow reader's backlog stays in Redis. */
  async send(activity: Activity): Promise<void> {
    this.write(`id: ${activity.id}\ndata: ${JSON.stringify(activity)}\n\n`);
    this.position = activity.id;
    if (!this.response.writableNeedDrain) return;
    await once(this.response, 'drain', { signal: this.ending.signal }).catch(() => undefined);
  }

  /** Everything up to `id` was sent or is not for this follower. */
  moveTo(id: string): void {
    this.position = id;
  }

  /** Carries the position, so that a follower who sees little does not resume from long ago. */
  beat(): void {
    if (this.response.writableNeedDrain) return;
    this.write(`: ${POSITION_COMMENT}${this.position}\nid: ${this.position}\n\n`);
  }

  end(): void {
    this.ending.abort();
    // A reader that has stopped would never let a polite end through.
    if (this.response.writableNeedDrain || !this.response.headersSent) this.response.destroy();
    else this.response.end();
  }

  private write(frame: string): void {
    if (this.ending.signal.aborted) return;
    if (!this.response.headersSent) this.response.writeHead(200, HEADERS);
    this.response.write(frame);
  }
}
