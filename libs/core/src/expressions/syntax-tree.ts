import type { ASTNode } from '@marcbachmann/cel-js';

/** A variable that an expression reads, with the field that it takes from it where that is written out. */
export interface Reference {
  variable: string;
  field?: string;
  /** All the fields and indexes that are written out after the variable. */
  path: (string | number)[];
}

export const COMPREHENSIONS = new Set(['all', 'exists', 'exists_one', 'map', 'filter']);

function nodesIn(args: unknown): ASTNode[] {
  if (Array.isArray(args)) return args.flatMap(nodesIn);
  return typeof args === 'object' && args !== null && 'op' in args ? [args as ASTNode] : [];
}

export function allNodes(node: ASTNode): ASTNode[] {
  return [node, ...nodesIn(node.args).flatMap(allNodes)];
}

/** The reference that is all of a node, as `steps.a.rows[0]` is. */
export function accessOf(node: ASTNode): Reference | undefined {
  if (node.op === 'id') return { variable: node.args, path: [] };
  if (node.op !== '.' && node.op !== '.?' && node.op !== '[]' && node.op !== '[?]') return undefined;
  const [target, written] = node.args;
  const literal: unknown = typeof written === 'string' ? written : written.op === 'value' && written.args;
  const key = typeof literal === 'bigint' ? Number(literal) : literal;
  if (typeof key !== 'string' && typeof key !== 'number') return undefined;
  const outer = accessOf(target);
  if (!outer) return undefined;
  const path = [...outer.path, key];
  return { variable: outer.variable, field: typeof path[0] === 'string' ? path[0] : undefined, path };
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
