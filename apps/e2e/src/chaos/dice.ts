import { createHash } from 'node:crypto';

/** Choices that follow from `seed` alone. Each actor has its own dice, so timing cannot reorder them. */
export function createDice(seed: string) {
  let throws = 0;
  /** From `least` to `most`, both included. */
  const between = (least: number, most: number) =>
    least + (createHash('sha256').update(`${seed} ${throws++}`).digest().readUInt32BE() % (most - least + 1));
  return {
    between,
    oneIn: (count: number) => between(1, count) === 1,
    pick: <T>(choices: readonly T[]) => choices[between(0, choices.length - 1)]!,
  };
}

export type Dice = ReturnType<typeof createDice>;
