import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Shortcuts } from './shortcuts.tsx';
import { BASE, paths } from './paths.ts';
import { SECTIONS } from './sections.ts';

const THEME_ITEM = 'tickwright-theme';

export function TopBar({ isViewer }: { isViewer: boolean }): VNode {
  const { path } = useLocation();
  const current = SECTIONS.find(
    (section) => path === section.path || (section.path !== BASE && path.startsWith(section.path)),
  );
  return (
    <header class="top-bar">
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <a class="brand" href={BASE}>
        <img src={`${BASE}/assets/icon.svg`} alt="" width={22} height={22} />
        Tickwright
      </a>
      <nav aria-label="Sections">
        {SECTIONS.map((section) => (
          <a href={section.path} aria-current={section === current ? 'page' : undefined}>
            {section.title}
          </a>
        ))}
        <a href={paths.queues} title="bull-board">
          Queues <span aria-hidden="true">↗</span>
        </a>
      </nav>
      <div class="tools">
        {isViewer && <span class="badge idle">Read only</span>}
        <Shortcuts />
        <ThemeSwitch />
        <form method="post" action={paths.signOut}>
          <button class="quiet">Sign out</button>
        </form>
      </div>
    </header>
  );
}

/** The system's choice holds until the user makes another. */
function ThemeSwitch(): VNode {
  const [chosen, setChosen] = useState(localStorage.getItem(THEME_ITEM));
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = chosen ?? '';
  }, [chosen]);
  const toggle = (): void => {
    const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
    const next = (chosen ?? system) === 'dark' ? 'light' : 'dark';
    if (next === system) localStorage.removeItem(THEME_ITEM);
    else localStorage.setItem(THEME_ITEM, next);
    setChosen(localStorage.getItem(THEME_ITEM));
  };
  return (
    <button class="quiet icon" onClick={toggle} title="Light or dark" aria-label="Light or dark">
      <span class="half-moon" />
    </button>
  );
}
