import { AttentionPage } from './attention/attention-page.tsx';
import { OverviewPage } from './overview/overview-page.tsx';
import { ApprovalsPage } from './pages/approvals-page.tsx';
import { RewakesPage } from './pages/rewakes-page.tsx';
import { WorkersPage } from './pages/workers-page.tsx';
import { BASE, paths } from './paths.ts';
import { RunsPage } from './runs/runs-page.tsx';
import { TasksPage } from './tasks/tasks-page.tsx';

/** In the order of the navigation, which is also that of their number keys. */
export const SECTIONS = [
  { title: 'Overview', path: BASE, page: OverviewPage },
  { title: 'Tasks', path: `${BASE}/tasks`, page: TasksPage },
  { title: 'Runs', path: `${BASE}/runs`, page: RunsPage },
  { title: 'Approvals', path: paths.approvals, page: ApprovalsPage },
  { title: 'Rewakes', path: `${BASE}/rewakes`, page: RewakesPage },
  { title: 'Workers', path: paths.workers, page: WorkersPage },
  { title: 'Needs attention', path: paths.attention, page: AttentionPage },
];
