import {
  type Problem,
  TickwrightError,
  checkStepCount,
  fieldError,
  ownerOf,
  withFields,
} from '@tickwright/core';
import type { Request } from './request.ts';

/** Answers each entry of a batch with its result or its problem, so that a bad one fails alone. */
export async function answerEach<Result>(
  request: Request,
  field: 'tasks' | 'runs',
  entries: unknown[],
  answer: (request: Request, entry: unknown) => Promise<Result>,
): Promise<{ items: (Result | Problem)[] }> {
  const { settings, timeShare } = request.store;
  if (entries.length > settings.maxBatch) {
    const message = `has ${entries.length} ${field}, over the limit of ${settings.maxBatch}; send several batches`;
    throw fieldError('too_large', field, message);
  }
  const answerOne = async (entry: unknown, index: number): Promise<Result | Problem> => {
    // A hundred results to a key keep Redis's compact encoding.
    const once =
      request.once &&
      withFields(request.once, { key: `${request.once.key}.${Math.floor(index / 100)}`, part: index });
    try {
      checkStepCount(entry, settings);
      return await timeShare.run(ownerOf(request.caller), () => answer(withFields(request, { once }), entry));
    } catch (error) {
      if (error instanceof TickwrightError) return error.toProblem();
      throw error;
    }
  };
  return { items: await Promise.all(entries.map(answerOne)) };
}
