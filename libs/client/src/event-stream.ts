import { ACTIVITY_HEARTBEAT, type Activity, POSITION_COMMENT } from '@tickwright/core';
import { createParser } from 'eventsource-parser';
import type { Connection } from './options.ts';
import type { ApiRequest } from './request.ts';
import { send, strangeAnswer, within } from './send.ts';

/** A place to resume from, with the activity at that place unless it is only a heartbeat. */
export interface Frame {
  id: string;
  activity?: Activity;
}

const LONGEST_SILENCE = 4 * ACTIVITY_HEARTBEAT;

/** One connection's frames. It reads only as they are taken, so a slow taker holds the server back. */
export async function* readFrames(
  connection: Connection,
  request: ApiRequest,
  closed: AbortSignal,
): AsyncGenerator<Frame, void> {
  const attempt = new AbortController();
  const hangUp = (): void => {
    attempt.abort();
  };

  const frames: Frame[] = [];
  const parser = createParser({
    onEvent({ data }) {
      const activity = JSON.parse(data) as Activity;
      frames.push({ id: activity.id, activity });
    },
    onComment(comment) {
      if (comment.startsWith(POSITION_COMMENT)) frames.push({ id: comment.slice(POSITION_COMMENT.length) });
    },
  });

  closed.addEventListener('abort', hangUp);
  try {
    const response = await within(attempt, connection.timeout, send(connection, request, attempt.signal));
    const type = response.headers.get('content-type') ?? '';
    if (!response.body || !type.startsWith('text/event-stream'))
      throw strangeAnswer(connection, response, type);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (;;) {
      const { done, value } = await within(attempt, LONGEST_SILENCE, reader.read());
      if (done) return;
      parser.feed(value);
      yield* frames.splice(0);
    }
  } finally {
    closed.removeEventListener('abort', hangUp);
    hangUp();
  }
}
