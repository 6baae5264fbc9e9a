import type { ComponentChildren, VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import type { Listing } from '../api/use-listing.ts';
import type { Live } from '../api/use-live.ts';
import { counted } from '../format.ts';
import { withQuery } from '../paths.ts';
import { Empty, Loaded, Owner } from './page.tsx';

export interface Column<Row> {
  title: string;
  /** `wide` and `widest` wrap and share the spare room; `buttons` has no visible heading. */
  kind?: 'wide' | 'widest' | 'buttons';
  cell: (row: Row) => ComponentChildren;
}

interface Props<Row> {
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string;
  empty: VNode;
}

/** On a narrow screen each row becomes a card, whose labels come from `data-title`. */
export function Table<Row>({ columns, rows, keyOf, empty }: Props<Row>): VNode {
  if (rows.length === 0) return empty;
  return (
    <div class="card table">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th scope="col" class={kind}>
                <span>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ title, kind, cell }) => (
                <td data-title={title} class={kind}>
                  <div>{cell(row)}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

const NOTHING_OLDER = <Empty title="Nothing more on this page">Go back to the newest for the rest.</Empty>;

/** A table with the progress of its search above it and the way to other pages below. */
export function PagedTable<Row>({ listing, ...table }: Props<Row> & { listing: Listing<unknown> }): VNode {
  const { path, query } = useLocation();
  const { items, isSearching, requests, nextCursor } = listing;
  const pageAt = (cursor: string | null): string => withQuery(path, { ...query, cursor });
  const hasOlder = !isSearching && nextCursor !== null;
  return (
    <>
      {isSearching && (
        <p class="callout busy" role="status">
          <span class="spinner" /> Still searching: {items.length} found after {counted(requests, 'page')}
        </p>
      )}
      {(table.rows.length > 0 || (!isSearching && items.length === 0)) && (
        <Table {...table} empty={query.cursor ? NOTHING_OLDER : table.empty} />
      )}
      {!isSearching && requests > 1 && (
        <p class="muted footnote">
          This search took {counted(requests, 'page')}, so it is not repeated until you reload.
        </p>
      )}
      {(hasOlder || query.cursor) && (
        <nav class="pager" aria-label="Pages" onClick={() => scrollTo(0, 0)}>
          {query.cursor && <a href={pageAt(null)}>← Newest</a>}
          {hasOlder && <a href={pageAt(nextCursor)}>Older →</a>}
        </nav>
      )}
    </>
  );
}

type LiveProps<Row> = Pick<Props<Row>, 'columns' | 'empty'> & {
  live: Live<Listing<Row>>;
  keyOf?: Props<Row>['keyOf'];
};

export function LiveTable<Row extends { id: string }>({
  live,
  keyOf = ({ id }) => id,
  ...table
}: LiveProps<Row>): VNode {
  return (
    <Loaded live={live}>
      {(listing) => <PagedTable {...table} listing={listing} rows={listing.items} keyOf={keyOf} />}
    </Loaded>
  );
}

/** The first cell of a row: what it is, and whose. */
export function Subject({ name, href, owner }: { name: string; href: string; owner: string }): VNode {
  return (
    <>
      <a class="name clamped" href={href}>
        {name}
      </a>
      <Owner owner={owner} />
    </>
  );
}
