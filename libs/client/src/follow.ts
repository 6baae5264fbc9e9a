import { type Activity, type Follow, type FollowOptions, deliverTo, reportTo } from '@tickwright/core';
import { type Frame, readFrames } from './event-stream.ts';
import type { Connection } from './options.ts';
import { ownerHeader, queryOf } from './request.ts';
import { backOff, isPassing, withRetries } from './retry.ts';
import { explainFailure } from './send.ts';

export function followOverHttp(connection: Connection, owner: string | undefined): Follow {
  return async (listener, options = {}) => {
    const { onError = console.error } = options;
    const follower = new Follower(connection, owner, listener, { ...options, onError });
    await follower.start();
    return { close: () => follower.close() };
  };
}

class Follower {
  private readonly closing = new AbortController();
  private readonly target: string;
  private readonly headers: Record<string, string>;
  private position: string | undefined;

  constructor(
    private readonly connection: Connection,
    owner: string | undefined,
    private readonly listener: (activity: Activity) => unknown,
    private readonly options: FollowOptions,
  ) {
    const types = options.types?.length === 0 ? undefined : options.types;
    this.target = `/v1/activity${queryOf({ ...options, types, onError: undefined })}`;
    this.headers = { accept: 'text/event-stream', ...ownerHeader(owner) };
  }

  /** A first connection that fails is the caller's to see. After it, only a refusal ends the subscription. */
  async start(): Promise<void> {
    void this.run(await withRetries(this.connection, () => this.connect()));
  }

  /** Does not wait for the listener, which may itself be the caller. */
  close(): Promise<void> {
    this.closing.abort();
    return Promise.resolve();
  }

  /** The server's first frame says where it starts, so a cut before any activity loses none. */
  private async connect(): Promise<AsyncGenerator<Frame, void>> {
    const headers = { ...this.headers, ...(this.position ? { 'last-event-id': this.position } : {}) };
    const request = { method: 'GET', target: this.target, headers };
    const frames = readFrames(this.connection, request, this.closing.signal);
    const first = await frames.next();
    if (first.done) throw new Error('the stream ended at once');
    this.position = first.value.id;
    return frames;
  }

  private async run(first: AsyncGenerator<Frame, void>): Promise<void> {
    let connected: typeof first | undefined = first;
    for (let failures = 0; !this.isClosed(); failures++) {
      try {
        connected ??= await this.connect();
        failures = 0;
        await this.deliverAll(connected);
      } catch (thrown) {
        const error = explainFailure(this.connection, thrown);
        // A proxy may answer anything while the API behind it restarts.
        if (!isPassing(error) && error.code !== 'internal') {
          reportTo(this.options, error);
          return;
        }
      }
      connected = undefined;
      await backOff(failures, this.closing.signal);
    }
  }

  private async deliverAll(frames: AsyncGenerator<Frame, void>): Promise<void> {
    for await (const { id, activity } of frames) {
      if (this.isClosed()) return;
      if (activity) await deliverTo(this.listener, activity, this.options);
      this.position = id;
    }
  }

  private isClosed(): boolean {
    return this.closing.signal.aborted;
  }
}
