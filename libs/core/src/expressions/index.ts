export { Budget, ExpressionError } from './budget.ts';
export { type Scope, nullWhenMissing } from './cel.ts';
export * from './expression.ts';
export { type Reference, accessOf } from './syntax-tree.ts';
export * from './template.ts';
export { isTemplate } from './is-template.ts';
