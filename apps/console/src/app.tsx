import type { VNode } from 'preact';
import { Route, Router } from 'preact-iso/router';
import { useEffect, useState } from 'preact/hooks';
import { call } from './api/call.ts';
import { useLive } from './api/use-live.ts';
import { Empty, Page } from './parts/page.tsx';
import { BASE, paths } from './paths.ts';
import { RunPage } from './runs/run-page.tsx';
import { SECTIONS } from './sections.ts';
import { type Notice, Session } from './session.ts';
import { TaskPage } from './tasks/task-page.tsx';
import { TopBar } from './top-bar.tsx';

const NOTICE_TIME = { success: 4000, failure: 15_000 };

const ROUTES = [
  ...SECTIONS,
  { path: paths.task(':id'), page: TaskPage },
  { path: paths.run(':id'), page: RunPage },
];

export function App(): VNode {
  const role = useLive('caller', () => call('GET /v1/caller'), { isFinal: () => true }).data?.role;
  const [changes, setChanges] = useState(0);
  const [notice, setNotice] = useState<Notice>();
  const report = (next: Notice): void => {
    setNotice(next);
    setChanges((count) => count + 1);
  };
  useEffect(() => {
    const timer = setTimeout(
      () => setNotice(undefined),
      NOTICE_TIME[notice?.isFailure ? 'failure' : 'success'],
    );
    return () => clearTimeout(timer);
  }, [notice]);

  return (
    <Session.Provider value={{ mayChange: role === 'admin', changes, report }}>
      <TopBar isViewer={role === 'viewer'} />
      <main id="main" tabIndex={-1}>
        <Router onRouteChange={() => document.querySelector('main')?.focus({ preventScroll: true })}>
          {ROUTES.map(({ path, page }) => (
            <Route path={path} component={page} />
          ))}
          <Route default component={NoSuchPage} />
        </Router>
      </main>
      <div class="toasts" aria-live="polite">
        {notice && <p class={`toast ${notice.isFailure ? 'bad' : 'good'}`}>{notice.text}</p>}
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
