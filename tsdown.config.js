import { defineConfig } from 'tsdown';

export default defineConfig({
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
