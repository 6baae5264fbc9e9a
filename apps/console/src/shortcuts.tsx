import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Dialog } from './parts/dialog.tsx';
import { SECTIONS } from './sections.ts';

const HELP = [
  ['/', 'Search'],
  ['j', 'Next row'],
  ['k', 'Previous row'],
  ['Enter', 'Open the row'],
  ['← →', 'Read a chart'],
];

/** Listens for the single-key shortcuts, and shows their list. */
export function Shortcuts(): VNode {
  const { route } = useLocation();
  const [isOpen, setOpen] = useState(false);

  useLayoutEffect(() => {
    const actions: Record<string, () => void> = {
      ...Object.fromEntries(SECTIONS.map(({ path }, index) => [index + 1, () => route(path)])),
      '/': () => document.querySelector<HTMLInputElement>('[role=search] input')?.select(),
      j: () => moveBy(1),
      k: () => moveBy(-1),
      '?': () => setOpen(true),
    };
    const onKey = (event: KeyboardEvent): void => {
      const action = actions[event.key];
      const isTaken =
        (event.target as Element).closest('input, select, textarea') ??
        document.querySelector('dialog[open]');
      if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);

  return (
    <>
      <button class="quiet icon keys" onClick={() => setOpen(true)} title="Keyboard" aria-label="Keyboard">
        ?
      </button>
      {isOpen && (
        <Dialog title="Keyboard" dismissal="Close" onClose={() => setOpen(false)}>
          <dl class="facts">
            {[...SECTIONS.map(({ title }, index) => [index + 1, title]), ...HELP].map(([key, meaning]) => (
              <>
                <dt>
                  <kbd>{key}</kbd>
                </dt>
                <dd>{meaning}</dd>
              </>
            ))}
          </dl>
        </Dialog>
      )}
    </>
  );
}

function moveBy(step: number): void {
  const rows = [...document.querySelectorAll('tbody tr')].filter((row) => row.querySelector('a, button'));
  const current = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(0, current + step)]?.querySelector<HTMLElement>('a, button')?.focus();
}
