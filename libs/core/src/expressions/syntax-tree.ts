import type { ASTNode } from '@marcbachmann/cel-js';

/** A variable that an expression reads, with the field that it takes from it where that is written out. */
export interface Reference {
  variable: string;
  field?: string;
}

export const COMPREHENSIONS = new Set(['all', 'exists', 'exists_one', 'map', 'filter']);

function nodesIn(args: unknown): ASTNode[] {
  if (Array.isArray(args)) return args.flatMap(nodesIn);
  return typeof args === 'object' && args !== null && 'op' in args ? [args as ASTNode] : [];
}

export function allNodes(node: ASTNode): ASTNode[] {
  return [node, ...nodesIn(node.args).flatMap(allNodes)];
}

function accessOf(node: ASTNode): Reference | undefined {
  if (node.op === 'id') return { variable: node.args };
  if (node.op !== '.' && node.op !== '.?' && node.op !== '[]' && node.op !== '[?]') return undefined;
  const [target, key] = node.args;
  const field: unknown = typeof key === 'string' ? key : key.op === 'value' && key.args;
  return target.op === 'id' && typeof field === 'string' ? { variable: target.args, field } : undefined;
}

/** The free variables: those that no comprehension around them binds. */
export function referencesIn(node: ASTNode): Reference[] {
  const access = accessOf(node);
  if (access) return [access];
  if (node.op === 'rcall' && (node.args[0] === 'bind' || COMPREHENSIONS.has(node.args[0]))) {
    const [name, receiver, [bound, ...body]] = node.args;
    const outside = [receiver, ...(name === 'bind' ? body.splice(0, 1) : [])];
    const inside = body.flatMap(referencesIn).filter(({ variable }) => variable !== bound?.args);
    return [...outside.flatMap(referencesIn), ...inside];
  }
  return nodesIn(node.args).flatMap(referencesIn);
}
