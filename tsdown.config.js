import { basename } from 'node:path';
import { defineConfig } from 'tsdown';
import { licenceNotices } from './infra/licence-notices.js';

/** What the long-running commands and `check` load. They share the library's chunks, and its zod with users' configs. */
const services = {
  'read-runtimes': 'apps/cli/src/service/read-runtimes.ts',
  'serve-api': 'apps/cli/src/service/serve-api.ts',
  'serve-dev': 'apps/cli/src/dev/serve-dev.ts',
  'serve-mcp': 'apps/cli/src/service/serve-mcp.ts',
  'serve-worker': 'apps/cli/src/service/serve-worker.ts',
};

const library = { index: 'src/index.ts', client: 'src/client.ts', testing: 'src/testing.ts' };

const server = defineConfig({
  entry: { ...services, ...library },
  platform: 'node',
  target: 'node20',
  fixedExtension: false,
  dts: false,
  // Workspace projects are bundled; any other import must be a dependency of the root package.
  deps: { alwaysBundle: [/^@tickwright\//], onlyBundle: [] },
  // The engine reads its scripts and its thread's code from beside its chunk, so chunks stay flat in dist/.
  copy: [
    { from: 'libs/engine/src/store/lua/*.lua', to: 'dist/lua' },
    { from: 'libs/engine/src/store/stall-thread.js', to: 'dist' },
  ],
  report: false,
  checks: { pluginTimings: false },
});

const servicesStayOutside = {
  name: 'services-stay-outside',
  resolveId(source) {
    const name = basename(source, '.ts');
    // `check` is a chunk in cli/. The commands that start a service are part of cli.js.
    const folder = name === 'read-runtimes' ? '..' : '.';
    return Object.hasOwn(services, name) ? { id: `${folder}/${name}.js`, external: 'absolute' } : null;
  },
};

// A short command spends its time finding and loading modules, so it gets its own copy of those that it always needs.
const CLI_PACKAGES = [
  'commander',
  'cron-parser',
  'eventsource-parser',
  'fast-string-truncated-width',
  'fast-string-width',
  'fastest-levenshtein',
  'luxon',
  'zod',
];

const cli = defineConfig({
  ...server,
  entry: { cli: 'apps/cli/src/main.ts' },
  deps: { alwaysBundle: [/^@tickwright\//, ...CLI_PACKAGES], onlyBundle: CLI_PACKAGES },
  outputOptions: { chunkFileNames: 'cli/[name]-[hash].js' },
  plugins: [servicesStayOutside, licenceNotices('cli/LICENSES.txt')],
  copy: [],
});

const browser = defineConfig({
  entry: 'apps/console/src/main.tsx',
  tsconfig: 'apps/console/tsconfig.json',
  outDir: 'dist/console',
  platform: 'browser',
  target: 'es2023',
  minify: true,
  dts: false,
  // The console takes only types and `run-status` from core. Anything more would bring zod along, and fails the build here.
  deps: { alwaysBundle: [/./], onlyBundle: ['preact', 'preact-iso'] },
  plugins: [licenceNotices('LICENSES.txt')],
  copy: [{ from: 'apps/console/public/*', to: 'dist/console' }],
  report: false,
  checks: { pluginTimings: false },
});

// The client's are made again on their own, or a client's program would load BullMQ's and Node's with those of the server.
export const declarations = [library, { client: library.client }].map((entry) =>
  defineConfig({ ...server, entry, dts: { eager: true, emitDtsOnly: true }, clean: false, copy: [] }),
);

export default [server, cli, browser];
