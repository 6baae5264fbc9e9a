import { defineConfig } from 'tsdown';

const server = defineConfig({
  entry: {
    cli: 'apps/cli/src/main.ts',
    index: 'src/index.ts',
    client: 'src/client.ts',
    testing: 'src/testing.ts',
  },
  platform: 'node',
  target: 'node20',
  fixedExtension: false,
  dts: { eager: true },
  // Workspace projects are bundled; any other import must be a dependency of the root package.
  deps: { alwaysBundle: [/^@tickwright\//], onlyBundle: [] },
  // The engine reads its scripts from ./lua beside its chunk, so chunks stay flat in dist/.
  copy: [{ from: 'libs/engine/src/store/lua/*.lua', to: 'dist/lua' }],
  report: false,
  checks: { pluginTimings: false },
});

const browser = defineConfig({
  entry: 'apps/console/src/main.tsx',
  tsconfig: 'apps/console/tsconfig.json',
  outDir: 'dist/console',
  platform: 'browser',
  target: 'es2023',
  minify: true,
  dts: false,
  // The console takes only types from core. Anything more would bring zod along, and fails the build here.
  deps: { alwaysBundle: [/./], onlyBundle: ['preact', 'preact-iso'] },
  copy: [{ from: 'apps/console/public/*', to: 'dist/console' }],
  report: false,
  checks: { pluginTimings: false },
});

// On their own, because declarations shared with the server would make a client's program load BullMQ's and Node's.
export const clientTypes = defineConfig({
  ...server,
  entry: { client: 'src/client.ts' },
  dts: { eager: true, emitDtsOnly: true },
  clean: false,
  copy: [],
});

export default [server, browser];
