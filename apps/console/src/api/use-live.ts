import { useContext, useEffect, useState } from 'preact/hooks';
import { Session } from '../session.ts';
import { type Freshness, keepFresh } from './keep-fresh.ts';

export interface Live<Data> {
  data?: Data;
  /** Why the last load failed. The data of the one before stays. */
  error?: string;
}

export interface Loading<Data> {
  signal: AbortSignal;
  /** Shows what there is so far. */
  show: (partial: Data) => void;
}

interface Options<Data> extends Freshness {
  /** Data that is not worth loading again until the user changes something. */
  isFinal?: (data: Data) => boolean;
}

/** Loads a view's data and keeps it fresh. `subject` holds all that `load` depends on. */
export function useLive<Data>(
  subject: unknown,
  load: (loading: Loading<Data>) => Promise<Data>,
  options: Options<Data> = {},
): Live<Data> {
  const key = JSON.stringify(subject);
  const { changes } = useContext(Session);
  const [state, setState] = useState<Live<Data> & { key?: string }>({});

  useEffect(() => {
    const stopping = new AbortController();
    const { signal } = stopping;
    const update = (live: Live<Data>): void => {
      if (!signal.aborted)
        setState((old) => ({ key, data: old.key === key ? old.data : undefined, ...live }));
    };
    const refresh = async (): Promise<boolean> => {
      if (signal.aborted) return false;
      try {
        const data = await load({ signal, show: (partial) => update({ data: partial }) });
        update({ data });
        return !options.isFinal?.(data);
      } catch (error) {
        update({ error: (error as Error).message });
        return true;
      }
    };
    void keepFresh(refresh, options, signal);
    return () => stopping.abort();
  }, [key, changes]);

  return state.key === key ? state : {};
}
