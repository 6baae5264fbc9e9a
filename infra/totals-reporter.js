/** Ends a vitest run with one plain line of totals. */
export default class TotalsReporter {
  onTestRunEnd(modules, unhandledErrors) {
    const count = (state) => modules.flatMap((module) => [...module.children.allTests(state)]).length;
    // A file that fails outside its tests, say on import, must not read as "0 failed".
    const brokenFiles = modules.filter(
      (module) => module.state() === 'failed' && module.children.allTests('failed').next().done,
    );
    console.log(
      `${count('passed')} passed, ${count('failed') + brokenFiles.length + unhandledErrors.length} failed`,
    );
  }
}
