import type { VNode } from 'preact';
import { Route, Router } from 'preact-iso/router';
import { useEffect, useState } from 'preact/hooks';
import { call } from './api/call.ts';
import { useLive } from './api/use-live.ts';
import { CommandDialog } from './parts/action.tsx';
import { OwnerPage } from './owners/owner-page.tsx';
import { Empty, Page } from './parts/page.tsx';
import { BASE, paths } from './paths.ts';
import { RunPage } from './runs/run-page.tsx';
import { SECTIONS } from './sections.ts';
import { type Command, Session } from './session.ts';
import { TaskPage } from './tasks/task-page.tsx';
import { TopBar } from './top-bar.tsx';

const OUTCOME_TIME = 8000;

const ROUTES = [
  ...SECTIONS,
  { path: paths.task(':id'), page: TaskPage },
  { path: paths.run(':id'), page: RunPage },
  { path: `${paths.owners}/:owner`, page: OwnerPage },
];

export function App(): VNode {
  const caller = useLive('caller', () => call('GET /v1/caller'), { isFinal: () => true }).data;
  const role = caller?.readOnly ? 'viewer' : caller?.role;
  const [changes, setChanges] = useState(0);
  const [command, setCommand] = useState<Command>();
  const [outcome, setOutcome] = useState<string>();
  const onTried = (text?: string): void => {
    setOutcome(text);
    if (text !== undefined) setCommand(undefined);
    setChanges((count) => count + 1);
  };
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), OUTCOME_TIME);
    return () => clearTimeout(timer);
  }, [changes]);

  return (
    <Session.Provider value={{ mayChange: role === 'admin', changes, begin: setCommand }}>
      <TopBar isViewer={role === 'viewer'} />
      <main id="main" tabIndex={-1}>
        <Router onRouteChange={() => document.querySelector('main')?.focus({ preventScroll: true })}>
          {ROUTES.map(({ path, page }) => (
            <Route path={path} component={page} />
          ))}
          <Route default component={NoSuchPage} />
        </Router>
      </main>
      {command && <CommandDialog command={command} onTried={onTried} onClose={() => setCommand(undefined)} />}
      <div class="toasts" aria-live="polite">
        {outcome && <p class="toast good">{outcome}</p>}
      </div>
    </Session.Provider>
  );
}

function NoSuchPage(): VNode {
  return (
    <Page title="No such page">
      <Empty title="Nothing is at this address">
        Start again from the <a href={BASE}>overview</a>.
      </Empty>
    </Page>
  );
}
