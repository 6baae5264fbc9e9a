import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { runRoutine } from './testing/index.ts';

/** The members that TypeScript says `{ ...context }` has. */
function promisedBySpread(file, type) {
  const [path, probe] = [file, 'probe.ts'].map((name) => fileURLToPath(new URL(name, import.meta.url)));
  const text = `import type { ${type} } from './${file}'; declare const context: ${type}; ({ ...context });`;
  const options = { strict: true, noResolve: true, noLib: true, types: [], allowImportingTsExtensions: true };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (name) => (name === probe ? text : readFile(name));
  const program = ts.createProgram([path, probe], options, host);
  const checker = program.getTypeChecker();
  const spread = checker.getTypeAtLocation(program.getSourceFile(probe).statements[2].expression);
  return spread
    .getProperties()
    .filter(({ flags }) => !(flags & ts.SymbolFlags.Optional))
    .map(({ name }) => name);
}

test('the type of a spread context promises only what the copy has', async () => {
  const copies = {};
  await runRoutine([{ tool: 'copy' }], {
    tools: { copy: { run: (_input, context) => void (copies.tool = { ...context }) } },
    hooks: [{ id: 'copy', event: 'preTool', run: (context) => void (copies.hook = { ...context }) }],
  });
  expect(promisedBySpread('tool.ts', 'ToolContext').sort()).toEqual(Object.keys(copies.tool).sort());
  const ofHook = promisedBySpread('hooks/hook.ts', 'HookContext');
  expect(ofHook).toContain('owner');
  expect(Object.keys(copies.hook)).toEqual(expect.arrayContaining(ofHook));
});
