export * from './envelope-schema.ts';
export * from './first-due.ts';
export * from './pending-text.ts';
export * from './rewake-spec.ts';
