import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Live } from '../api/use-live.ts';
import { capitalized, fromNow, localTime } from '../format.ts';
import { paths } from '../paths.ts';

interface Titled {
  title: string;
  children?: ComponentChildren;
}

interface PageProps extends Titled {
  badge?: ComponentChildren;
  lead?: ComponentChildren;
  actions?: ComponentChildren;
}

export function Page({ title, badge, lead, actions, children }: PageProps): VNode {
  useEffect(() => {
    document.title = `${title} · Tickwright`;
  }, [title]);
  return (
    <>
      <div class="page-head">
        <div>
          <div class="title">
            <h1>{title}</h1>
            {badge}
          </div>
          {lead && <p class="muted">{lead}</p>}
        </div>
        <div class="actions">{actions}</div>
      </div>
      {children}
    </>
  );
}

export function Card({ title, children }: Titled): VNode {
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export function Empty({ title, children }: Titled): VNode {
  return (
    <div class="card empty">
      <strong>{title}</strong>
      <p class="muted">{children}</p>
    </div>
  );
}

/** Renders live data once it is there, and says so when it could not be loaded or has gone stale. */
export function Loaded<Data>(props: {
  live: Live<Data>;
  children: (data: Data) => ComponentChildren;
}): VNode {
  const { data, error } = props.live;
  return (
    <>
      {error && (
        <p class="callout bad" role="alert">
          {data === undefined ? capitalized(error) : `This may be out of date: ${error}`}
        </p>
      )}
      {data === undefined ? !error && <p class="loading muted">Loading…</p> : props.children(data)}
    </>
  );
}

/** In place of a page about one record that could not be loaded. */
export function Unavailable({ title, error }: { title: string; error: string }): VNode {
  return (
    <Page title={title}>
      <Empty title={capitalized(error)}>
        This page tries again by itself. Ended runs and cancelled tasks are kept only for a time.
      </Empty>
    </Page>
  );
}

/** Labelled values. One with nothing to show is left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value != null && value !== false)
        .map(([name, value]) => (
          <>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </>
        ))}
    </dl>
  );
}

/** In the browser's zone, with the distance from now. The exact instant is its tooltip. */
export function When({ at, withSeconds }: { at: string; withSeconds?: boolean }): VNode {
  return (
    <time class="when" dateTime={at} title={at}>
      <span>{localTime(at, withSeconds)}</span> <span class="muted">{fromNow(at)}</span>
    </time>
  );
}

export function Owner({ owner }: { owner: string }): VNode {
  return (
    <a class="owner" href={paths.owner(owner)}>
      {owner}
    </a>
  );
}
