// Bundles the simulation and runs it, which is much faster than running its sources through a loader.
import { build } from 'tsdown';

const outDir = 'node_modules/.cache/simulation';

await build({
  config: false,
  entry: 'apps/e2e/src/simulation/main.ts',
  outDir,
  dts: false,
  logLevel: 'warn',
  deps: { alwaysBundle: [/^@tickwright\//], neverBundle: ['commander'], onlyBundle: [] },
  checks: { pluginTimings: false },
});
await import(`../${outDir}/main.mjs`);
