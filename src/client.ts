export { createClient } from '@tickwright/client';
export { TickwrightError } from '@tickwright/core';
export type * from '@tickwright/core';
