import { builtinModules } from 'node:module';
import js from '@eslint/js';
import nx from '@nx/eslint-plugin';
import { defineConfig, globalIgnores } from 'eslint/config';
import ts from 'typescript-eslint';

const TESTS = ['**/*.test.ts', 'apps/e2e/**'];
const LIBRARIES = ['core', 'runtime', 'client', 'state', 'engine', 'mcp', 'tooling'];

/** Imports point down: the layers that each layer may use. A project's layer is a tag in its package.json. */
const LAYERS = {
  cli: ['app', ...LIBRARIES],
  harness: ['cli', 'app', ...LIBRARIES],
  app: LIBRARIES,
  engine: ['state', 'runtime', 'core'],
  state: ['runtime', 'core'],
  mcp: ['runtime', 'client', 'core'],
  runtime: ['core'],
  client: ['core'],
  core: [],
  tooling: [],
};
const depConstraints = Object.entries(LAYERS).map(([layer, allowed]) => ({
  sourceTag: `layer:${layer}`,
  onlyDependOnLibsWithTags: allowed.map((other) => `layer:${other}`),
}));

const redisImports = { regex: '^(ioredis|bullmq)(/|$)', message: 'Only the engine knows Redis and BullMQ.' };
const nodeImports = {
  regex: `^(node:|(${builtinModules.join('|')})$)`,
  message: 'Core is pure: it imports nothing from Node.',
};
const restrictImports = (...patterns) => ({ 'no-restricted-imports': ['error', { patterns }] });

export default defineConfig(
  globalIgnores(['**/dist', '.nx', '.redis', '.tickwright', 'coverage']),
  js.configs.recommended,
  ts.configs.recommended,
  {
    plugins: { '@nx': nx },
    rules: {
      '@nx/enforce-module-boundaries': [
        'error',
        { depConstraints, checkDynamicDependenciesExceptions: ['@tickwright/.*'] },
      ],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      eqeqeq: ['error', 'smart'],
    },
  },
  { files: ['**/*.{js,mjs}'], rules: { 'no-undef': 'off' } },
  {
    files: ['**/*.{ts,tsx}'],
    ignores: TESTS,
    extends: [ts.configs.recommendedTypeCheckedOnly],
    languageOptions: {
      parserOptions: {
        project: ['tsconfig.json', 'apps/console/tsconfig.json'],
        tsconfigRootDir: import.meta.dirname,
      },
    },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
      // `async` with no `await` is how a function turns a throw into a rejection.
      '@typescript-eslint/require-await': 'off',
    },
  },
  { files: TESTS, rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  {
    ignores: ['libs/engine/**', 'apps/{e2e,bench}/**', 'apps/api/src/**/*board*.ts'],
    rules: restrictImports(redisImports),
  },
  { files: ['libs/core/**'], ignores: TESTS, rules: restrictImports(redisImports, nodeImports) },
);
