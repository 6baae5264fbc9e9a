import type { ASTNode, Environment } from '@marcbachmann/cel-js';
import type { Budget } from './budget.ts';
import { CONVERSIONS } from './conversions.ts';
import { textFunctions } from './text-functions.ts';
import { TIME_FUNCTIONS, registerTimeTypes } from './time-functions.ts';

// The library's functions for time, text and conversions depend on the host's zone, stray from CEL's specification
// or can backtrack for ever. It lets none be replaced, so ours go by other names and each call is renamed.

const PREFIX = '__own_';
const NAME_IN_SIGNATURE = /\w+(?=\()/;
const ownNames = new Set<string>();

export function registerOwnFunctions(environment: Environment, budget: () => Budget): void {
  registerTimeTypes(environment);
  const overloads = { ...TIME_FUNCTIONS, ...CONVERSIONS, ...textFunctions(budget) };
  for (const [signature, apply] of Object.entries(overloads)) {
    ownNames.add(NAME_IN_SIGNATURE.exec(signature)?.[0] ?? '');
    // The library stores a field on each handler, so it gets no function that is shared, such as `String`.
    environment.registerFunction(signature.replace(NAME_IN_SIGNATURE, `${PREFIX}$&`), (...operands) =>
      apply(...(operands as never[])),
    );
  }
  const typeOf = (call: string): unknown => environment.evaluate(`type(${PREFIX}${call})`);
  environment.registerConstant(`${PREFIX}google`, 'map<string, map<string, type>>', {
    protobuf: { Timestamp: typeOf('timestamp(0)'), Duration: typeOf('duration("0")') },
  });
}

/** Points a node at our function, or at our type, if it names one that we replace. */
export function useOwnFunction(node: ASTNode): void {
  if ((node.op === 'call' || node.op === 'rcall') && ownNames.has(node.args[0]))
    node.args[0] = PREFIX + node.args[0];
  else if (node.op === '.' && node.args[1] === 'protobuf' && node.args[0].args === 'google')
    Object.assign(node.args[0], { args: `${PREFIX}google` });
}

/** A name or a message, with our functions called what users call them. */
export function asWritten(text: string): string {
  return text.replaceAll(PREFIX, '');
}
