import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { inWords } from '../format.ts';
import { ownersNamed } from '../owners/namesakes.ts';
import { paths, withQuery } from '../paths.ts';

/** Also inside a run's address or its execution id, which ends with the run's own, and in the quotes of a log line. */
const ID = /\b((task|run|rewake)_[0-9a-f]{13}_\d+)\W*$/;

interface Choice {
  label: string;
  /** Labels by value. The empty value filters nothing. */
  options: Record<string, string>;
}

interface Props {
  /** Text fields beside the owner: labels by query name. */
  fields?: Record<string, string>;
  statuses?: readonly string[];
  /** What the list shows when no status is chosen. */
  defaultStatus?: string;
  /** Choices beside the status, by query name. */
  choices?: Record<string, Choice>;
}

/** A list's filters live in the address, so that a search can be shared and survives a reload. */
export function Filters({ fields, statuses, defaultStatus = 'Any', choices }: Props): VNode {
  const { url, path, query, route } = useLocation();
  const form = useRef<HTMLFormElement>(null);
  // Set only when the address changes: a live refresh must not undo typing.
  useLayoutEffect(() => {
    for (const field of form.current?.querySelectorAll<HTMLInputElement>('[name]') ?? [])
      field.value = query[field.name] ?? '';
  }, [url]);

  const search = async (): Promise<string> => {
    const entries = [...new FormData(form.current ?? undefined)] as [string, string][];
    const filters = Object.fromEntries(entries.map(([name, text]) => [name, text.trim()]));
    const [, id, kind] =
      Object.values(filters)
        .map((text) => ID.exec(text))
        .find(Boolean) ?? [];
    if (kind === 'rewake') return paths.rewakes({ id });
    if (id) return kind === 'task' ? paths.task(id) : paths.run(id);
    return withQuery(path, { ...filters, owner: await withType(filters.owner) });
  };
  const apply = (event: Event): void => {
    event.preventDefault();
    void search().then(route);
  };
  const status = statuses && {
    label: 'Status',
    options: { '': defaultStatus, ...Object.fromEntries(statuses.map((each) => [each, inWords(each)])) },
  };

  return (
    <form ref={form} class="filters" role="search" onSubmit={apply}>
      {Object.entries({ owner: 'Owner', ...fields }).map(([name, label]) => (
        <label>
          {label}
          <input
            name={name}
            placeholder={name === 'owner' ? 'alice, or an id' : undefined}
            autocapitalize="off"
          />
        </label>
      ))}
      {Object.entries({ ...(status && { status }), ...choices }).map(([name, { label, options }]) => (
        <label>
          {label}
          <select name={name} onChange={apply}>
            {Object.entries(options).map(([value, text]) => (
              <option value={value}>{text}</option>
            ))}
          </select>
        </label>
      ))}
      <button>Search</button>
      {url !== path && <a href={path}>Clear</a>}
    </form>
  );
}

/** A bare id stands for the first owner that has it. The list itself reports an API that cannot be asked. */
async function withType(owner = ''): Promise<string> {
  if (owner === '' || owner.includes(':')) return owner;
  const [found = `user:${owner}`] = await ownersNamed(owner).catch(() => []);
  return found;
}
