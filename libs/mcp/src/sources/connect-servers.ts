import { SECOND } from '@tickwright/core';
import { type PluginHost, type RunningPlugin, endsWithin } from '@tickwright/runtime';
import { Bridge } from '../bridge/bridge.ts';
import { Connection } from './connection.ts';
import { callServer } from './call-server.ts';

/** A server that takes longer goes on connecting behind a worker that is already at work. */
const START_PATIENCE = 5 * SECOND;

export async function connectServers({ runtimes, log, fleet }: PluginHost): Promise<RunningPlugin> {
  const connections = runtimes.flatMap((runtime) =>
    [...runtime.sources.values()].map((source) => {
      const connection = new Connection(runtime, source, log);
      source.call = (call) => callServer(connection, call);
      return connection;
    }),
  );
  await endsWithin(START_PATIENCE, Promise.allSettled(connections.map((connection) => connection.start())));
  const bridges = fleet ? connections.map((connection) => new Bridge(connection, fleet)) : [];
  return {
    close: async () =>
      void (await Promise.allSettled([...bridges, ...connections].map((each) => each.close()))),
  };
}
