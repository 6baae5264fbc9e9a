import { ACTIVITY_HEARTBEAT, followInputSchema, parseInput } from '@tickwright/core';
import type { FollowerOptions } from '@tickwright/engine';
import type { FastifyInstance } from 'fastify';
import type { Services } from '../services.ts';
import { EventStream } from './event-stream.ts';
import { queryReader } from './read-input.ts';

export function activityRoute(scope: FastifyInstance, { engine, gate }: Services): void {
  const readQuery = queryReader(followInputSchema);
  const open = new Set<EventStream>();
  let isClosing = false;

  scope.addHook('preClose', (done) => {
    isClosing = true;
    for (const stream of open) stream.end();
    done();
  });

  scope.get(
    '/v1/activity',
    { exposeHeadRoute: false, config: { staysOpen: () => true } },
    async (request, reply) => {
      const input = parseInput(followInputSchema, readQuery(request));
      const stream = new EventStream(reply.raw);
      // The client reconnects, and is then told why with a proper status.
      const hangUp = (): void => {
        stream.end();
      };
      const options: FollowerOptions = {
        ...input,
        // A reconnecting EventSource repeats its URL, so the header is the newer of the two.
        after: request.headers['last-event-id']?.toString() ?? input.after,
        onPosition: (id) => {
          stream.moveTo(id);
        },
        onError: hangUp,
      };
      const subscription = await engine.followAs(request.caller)(
        (activity) => stream.send(activity),
        options,
      );

      reply.hijack();
      open.add(stream);
      const heartbeat = setInterval(() => {
        stream.beat();
        gate.identify(request).catch(hangUp);
      }, ACTIVITY_HEARTBEAT);
      stream.beat();
      if (isClosing) stream.end();

      await stream.closed;
      clearInterval(heartbeat);
      open.delete(stream);
      await subscription.close();
    },
  );
}
