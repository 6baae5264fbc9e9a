// What a snippet of the manual may use without defining it. Each name has its real type, so none hides a slip.
import type * as library from 'tickwright';
import type * as testing from 'tickwright/testing';

declare global {
  const createClient: typeof library.createClient;
  const createEngine: typeof library.createEngine;
  const defineConfig: typeof library.defineConfig;
  const defineHook: typeof library.defineHook;
  const defineRoutine: typeof library.defineRoutine;
  const defineTool: typeof library.defineTool;
  const formatPendingRewakes: typeof library.formatPendingRewakes;
  const z: typeof library.z;
  const runRoutine: typeof testing.runRoutine;
  const startTestEngine: typeof testing.startTestEngine;

  const client: library.Tickwright;
  const config: library.Config;
  const task: library.Task;
  const tools: Record<string, library.Tool>;
  const key: string;
  const redis: string;
  const url: string;

  /** The reader's own: a request that their server got, and their store of secrets. */
  const rawBody: string;
  const headers: Record<string, string>;
  const vault: { read(owner: string, name: string): Promise<string | undefined> };
}
