/**
 * The same as `{ ...base, ...fields }`, for code that runs once for each entry of a batch. Node 20 gives a spread that
 * gains a field a new hidden class every time, which takes ten times as long and slows all code that reads the result.
 */
export function withFields<Base extends object, Fields extends Partial<Base> & object>(
  base: Base,
  fields: Fields,
): Base & Fields {
  return Object.assign({}, base, fields);
}
