import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { inWords } from '../format.ts';
import { withQuery } from '../paths.ts';

interface Props {
  /** Text fields beside the owner: labels by query name. */
  fields?: Record<string, string>;
  statuses?: readonly string[];
  /** What the list shows when no status is chosen. */
  defaultStatus?: string;
}

/** A list's filters live in the address, so that a search can be shared and survives a reload. */
export function Filters({ fields, statuses, defaultStatus = 'Any' }: Props): VNode {
  const { url, path, query, route } = useLocation();
  const form = useRef<HTMLFormElement>(null);
  // Set only when the address changes: a live refresh must not undo typing.
  useLayoutEffect(() => {
    for (const field of form.current?.querySelectorAll<HTMLInputElement>('[name]') ?? [])
      field.value = query[field.name] ?? '';
  }, [url]);

  const apply = (event: Event): void => {
    event.preventDefault();
    const entries = [...new FormData(form.current ?? undefined)] as [string, string][];
    const { owner = '', ...others } = Object.fromEntries(entries.map(([name, text]) => [name, text.trim()]));
    route(
      withQuery(path, { owner: owner === '' || owner.includes(':') ? owner : `user:${owner}`, ...others }),
    );
  };

  return (
    <form ref={form} class="filters" role="search" onSubmit={apply}>
      {Object.entries({ owner: 'Owner', ...fields }).map(([name, label]) => (
        <label>
          {label}
          <input name={name} placeholder={name === 'owner' ? 'user:alice' : undefined} autocapitalize="off" />
        </label>
      ))}
      {statuses && (
        <label>
          Status
          <select name="status" onChange={apply}>
            <option value="">{defaultStatus}</option>
            {statuses.map((status) => (
              <option value={status}>{inWords(status)}</option>
            ))}
          </select>
        </label>
      )}
      <button>Search</button>
      {url !== path && <a href={path}>Clear</a>}
    </form>
  );
}
