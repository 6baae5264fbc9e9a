export const BASE = '/console';

type Query = Record<string, string | number | boolean | readonly string[] | null | undefined>;

/** Leaves out what is empty, and repeats the name of a list. */
export function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? ''].flat().flatMap((each) => (each === '' ? [] : [[name, String(each)]])),
  );
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs).toString()}` : path;
}

export const paths = {
  task: (id: string): string => `${BASE}/tasks/${id}`,
  run: (id: string): string => `${BASE}/runs/${id}`,
  runs: (query: Query): string => withQuery(`${BASE}/runs`, query),
  rewakes: (query: Query): string => withQuery(`${BASE}/rewakes`, query),
  owners: `${BASE}/owners`,
  owner: (owner: string): string => `${BASE}/owners/${encodeURIComponent(owner)}`,
  attention: `${BASE}/attention`,
  approvals: `${BASE}/approvals`,
  workers: `${BASE}/workers`,
  queues: '/admin/queues',
  signIn: (next: string): string => withQuery('/admin/sign-in', { next }),
  signOut: '/admin/sign-out',
};
