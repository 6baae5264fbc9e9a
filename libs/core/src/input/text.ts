import { z } from 'zod';

/** Text that names something in Redis. A lone surrogate has no UTF-8 form, so two such names would collide. */
export function nameSchema(maxLength: number): z.ZodString {
  return z
    .string()
    .min(1, 'must not be empty')
    .max(maxLength, `is longer than the limit of ${maxLength} characters`)
    .refine(
      (text) => !/[\p{Cc}\p{Cs}]/u.test(text),
      'must not hold control characters or half of a surrogate pair',
    );
}

export function proseSchema(maxLength: number): z.ZodString {
  return z
    .string()
    .max(maxLength, `is longer than the limit of ${maxLength} characters`)
    .refine((text) => !/\p{Cs}/u.test(text), 'must not hold half of a surrogate pair');
}
