import { defineConfig } from 'vitest/config';

const BROWSER_TESTS = 'apps/e2e/src/**/*.browser.test.ts';
const SLOW_TESTS = 'apps/e2e/src/**/*.slow.test.ts';

const overRealProcesses = {
  globalSetup: 'apps/e2e/src/support/global-setup.ts',
  setupFiles: 'apps/e2e/src/support/file-setup.ts',
  testTimeout: 60_000,
  hookTimeout: 60_000,
};

const unit = {
  name: 'unit',
  include: ['{apps,libs}/*/src/**/*.test.ts'],
  exclude: ['apps/e2e/**'],
  testTimeout: 30_000,
};
const e2e = {
  name: 'e2e',
  include: ['apps/e2e/src/**/*.test.ts'],
  exclude: [BROWSER_TESTS, SLOW_TESTS],
  ...overRealProcesses,
};
const slow = { name: 'slow', include: [SLOW_TESTS], ...overRealProcesses };
const browser = { name: 'browser', include: [BROWSER_TESTS], ...overRealProcesses };
const chaos = { name: 'chaos', include: ['apps/e2e/src/chaos/*.run.ts'], ...overRealProcesses };

export default defineConfig(({ mode }) => ({
  test: {
    // End-to-end files mostly wait, so more of them than cores can run at once.
    maxWorkers: 4,
    // The chaos run wants the machine to itself, so it never joins the others.
    projects: (mode === 'chaos' ? [chaos] : [unit, e2e, slow, browser]).map((test) => ({
      // Files share a process, because loading the modules anew for each costs more than most of them take.
      test: { ...test, isolate: false },
    })),
  },
}));
