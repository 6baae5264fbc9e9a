export { TickwrightError } from '@tickwright/core';
export type * from '@tickwright/core';
