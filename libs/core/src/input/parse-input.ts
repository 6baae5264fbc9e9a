import { z } from 'zod';
import { type Fault, TickwrightError, quote } from '../errors.ts';
import { suggest } from './nearest.ts';

export const FAULTS_REPORTED = 10;

export type Path = readonly PropertyKey[];

export function formatPath(path: Path): string {
  return z.core.toDotPath(path);
}

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((segment, index) => segment === path[index]);
}

/** Parses a caller's input, or throws a problem that names each field at fault and its fix. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  at: Path = [],
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw TickwrightError.fromFaults('invalid_request', faultsOf(explainIssues(schema, input), at));
}

/** A second parse: passing an error map to every parse would slow the ones that succeed. */
export function explainIssues(schema: z.ZodType, input: unknown): z.core.$ZodIssue[] {
  return schema.safeParse(input, { error: explain }).error?.issues.flatMap(narrowUnion) ?? [];
}

/** If only one side of a union takes a value of this type, the caller meant that side, and its faults say more. */
function narrowUnion(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const [meant, ...others] = issue.errors.filter(
    (side) => !side.some(({ code, path }) => code === 'invalid_type' && path.length === 0),
  );
  if (!meant || others.length > 0) return [issue];
  return meant.flatMap((inner) => narrowUnion({ ...inner, path: [...issue.path, ...inner.path] }));
}

export function faultsOf(issues: readonly z.core.$ZodIssue[], at: Path = []): Fault[] {
  // A misspelt field also shows as a missing one; the misspelling is the cause, so it goes first.
  const isMisspelt = (issue: z.core.$ZodIssue): number => Number(issue.code === 'unrecognized_keys');
  return issues
    .toSorted((a, b) => isMisspelt(b) - isMisspelt(a))
    .slice(0, FAULTS_REPORTED)
    .map((issue) => {
      const unknownKey = issue.code === 'unrecognized_keys' ? [issue.keys[0]?.slice(0, 100) ?? ''] : [];
      return { field: formatPath([...at, ...issue.path, ...unknownKey]), message: issue.message };
    });
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') {
    const known = Object.keys((issue.inst as z.ZodObject | undefined)?.shape ?? {});
    return `unknown field; ${suggest(issue.keys[0] ?? '', known)}`;
  }
  if (issue.code === 'invalid_type' && issue.input === undefined) return `is required (${issue.expected})`;
  if (issue.code === 'invalid_value' && typeof issue.input === 'string') {
    return `${quote(issue.input)} is not allowed; ${suggest(issue.input, issue.values.map(String))}`;
  }
  return undefined;
}
