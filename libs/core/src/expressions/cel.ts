import { type ASTNode, Environment, type ParseResult } from '@marcbachmann/cel-js';
import { type JsonObject, isJsonObject } from '../input/json.ts';
import { Budget } from './budget.ts';
import { payForOperand, payForResult } from './costs.ts';
import { registerOwnFunctions } from './own-functions.ts';

/** The variables of an expression, as JSON values. */
export type Scope = Readonly<Record<string, unknown>>;

/** What the library hands to a macro. Every node of every expression passes through its `run`. */
interface Evaluator {
  run: (node: ASTNode, context: unknown) => unknown;
  debugType: (value: unknown) => unknown;
  debugTypeDeep: (value: unknown) => unknown;
  mapType: unknown;
}

const CAUGHT_ERROR = 200;

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
  '%': (left, right) => left % right,
};

/** CEL keeps int and double apart. JSON has one kind of number, which arrives as a double, so the two must mix. */
function mixNumbers(environment: Environment): void {
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (left: unknown, right: unknown): number => apply(Number(left), Number(right));
    environment.registerOperator(`double ${operator} int: double`, mixed);
    environment.registerOperator(`int ${operator} double: double`, mixed);
    if (operator === '%') environment.registerOperator('double % double: double', mixed);
  }
  environment.registerOperator('double == int', (left: number, right: bigint) => left === Number(right));
}

const lenient = new WeakSet<object>();

/** Makes `map.name` read as null, not fail, where the map lacks it. `has` and `.?` still see it as missing. */
export function nullWhenMissing(map: JsonObject): JsonObject {
  lenient.add(map);
  return map;
}

/** The value as `parent` should get it. */
function asOperand(value: unknown, parent: ASTNode, budget: Budget): unknown {
  if (!isJsonObject(value)) return value;
  if (parent.op === '.' && lenient.has(value) && !Object.hasOwn(value, parent.args[1]))
    return new Map([[parent.args[1], null]]);
  if (!Object.hasOwn(value, 'constructor')) return value;
  const map = new Map(Object.entries(value));
  budget.spend(map.size);
  return map;
}

/** In a map that is written out, the library would drop the keys `constructor`, `prototype` and `__proto__`. */
export function keepEveryKey(node: ASTNode): void {
  if (node.op !== 'map') return;
  const build = (evaluator: Evaluator, _node: ASTNode, context: unknown): unknown =>
    Object.fromEntries(node.args.map((entry) => entry.map((each) => evaluator.run(each, context))));
  (node as unknown as { setMeta: (name: string, value: unknown) => void }).setMeta('evaluate', build);
}

/** Evaluation is synchronous, so one at a time is in progress. */
let current: { budget: Budget; parent: ASTNode; previous?: unknown } | undefined;

/** The library has no cost limit, so its evaluator is wrapped. This is why package.json pins its version. */
function meter(evaluator: Evaluator): boolean {
  const run = evaluator.run.bind(evaluator);
  const debugType = evaluator.debugType.bind(evaluator);
  // The library tells a value's type by its `constructor`, which in JSON may be an ordinary field.
  evaluator.debugType = (value) => (isJsonObject(value) ? evaluator.mapType : debugType(value));
  // It would also guess a list's or a map's type from its first entry, which is slow, and wrong for mixed JSON.
  evaluator.debugTypeDeep = evaluator.debugType;
  evaluator.run = (node, context) => {
    const outer = current;
    if (!outer) return run(node, context);
    const { budget } = outer;
    budget.spend(1);
    current = { budget, parent: node };
    try {
      const value = run(node, context);
      payForResult(budget, node, value);
      payForOperand(budget, outer.parent, value, outer.previous);
      outer.previous = value;
      return asOperand(value, outer.parent, budget);
    } catch (error) {
      budget.spend(CAUGHT_ERROR);
      throw error;
    } finally {
      current = outer;
    }
  };
  return true;
}

function createEnvironment(): Environment {
  const environment = new Environment({
    unlistedVariablesAreDyn: true,
    homogeneousAggregateLiterals: false,
    enableOptionalTypes: true,
    limits: { maxAstNodes: 1000, maxDepth: 64 },
  });
  mixNumbers(environment);
  registerOwnFunctions(environment, () => current?.budget ?? new Budget());
  environment
    .registerFunction('meter(ast): bool', () => ({
      typeCheck: (checker: { boolType: unknown }) => checker.boolType,
      evaluate: (evaluator: Evaluator) => !current && meter(evaluator),
    }))
    .evaluate('meter(true)');
  return environment;
}

let environment: Environment | undefined;

/** Made on first use, so that a process whose routines have no expression never pays for it. */
export function cel(): Environment {
  return (environment ??= createEnvironment());
}

export function runMetered(program: ParseResult, scope: Scope, budget: Budget): unknown {
  const variables = new Map(Object.entries(scope));
  current = { budget, parent: program.ast };
  try {
    return program(variables);
  } finally {
    current = undefined;
    // A cached program remembers its last variables.
    variables.clear();
    // `exists` and `||` swallow errors, the budget's included.
    budget.spend(0);
  }
}
