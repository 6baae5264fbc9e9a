import { z } from 'zod';
import { fieldError } from '../errors.ts';
import { byteLength, formatBytes, isJsonObject } from './json.ts';

/** A caller's own labels on a run or a task. */
export type Metadata = Record<string, string>;

/** Passes the object through as it is: `z.record` would copy it and drop a `__proto__` name. */
export const metadataSchema = z
  .unknown()
  .superRefine((value, context) => {
    if (!isJsonObject(value))
      return context.addIssue({
        code: 'custom',
        message: 'takes an object of text values, such as {"order": "42"}',
      });
    const name = Object.keys(value).find((each) => typeof value[each] !== 'string');
    if (name !== undefined)
      context.addIssue({ code: 'custom', path: [name], message: 'must be text; put it in quotes' });
  })
  .meta({ type: 'object', additionalProperties: { type: 'string' } }) as unknown as z.ZodType<
  Metadata,
  Metadata
>;

export function checkMetadata(
  metadata: Metadata | undefined,
  { maxMetadataBytes, maxMetadataNames }: { maxMetadataBytes: number; maxMetadataNames: number },
): void {
  const pairs = Object.entries(metadata ?? {});
  if (pairs.length > maxMetadataNames)
    throw fieldError(
      'too_large',
      'metadata',
      `has ${pairs.length} names, over the limit of ${maxMetadataNames}`,
    );
  const bytes = pairs.reduce((sum, [name, value]) => sum + byteLength(name + value), 0);
  if (bytes > maxMetadataBytes)
    throw fieldError(
      'too_large',
      'metadata',
      `is ${bytes} bytes, over the limit of ${formatBytes(maxMetadataBytes)}`,
    );
}
