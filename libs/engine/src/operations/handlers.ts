import { type Operations, ownerOf, previewCron, toInstant } from '@tickwright/core';
import { loadWorkers } from '@tickwright/state';
import { keyHandlers } from './access/keys.ts';
import { ownerHandlers } from './access/owners.ts';
import { standingApprovalHandlers } from './access/standing-approvals.ts';
import { approvalHandlers } from './approvals.ts';
import { listsRuntime } from './catalogue.ts';
import { listBreakages } from './doctor/breakages.ts';
import { examine } from './doctor/doctor.ts';
import { sendEvent } from './events.ts';
import { listFailingTasks, readAttention } from './overview/attention.ts';
import { readComingLoad } from './overview/coming-load.ts';
import { readRunCounts } from './overview/run-counts.ts';
import { digestTasks } from './overview/task-digests.ts';
import { eraseOwner } from './owners/erase-owner.ts';
import { exportOwner } from './owners/export-owner.ts';
import { pageOfWhole } from './paging.ts';
import type { Handlers } from './request.ts';
import { cancelByHook, getQuota, setQuota, storeRewake, withdrawRewake } from './rewakes/control-rewakes.ts';
import { getRewake, listRewakes } from './rewakes/read-rewakes.ts';
import { backfill, reopenRun, runNow, settleRun, stopRun } from './runs/control-runs.ts';
import { getOutline, getRun, listRuns, readHistory } from './runs/read-runs.ts';
import { startBatch, startOne } from './runs/start-runs.ts';
import { listTasks, requireTask, showTask } from './tasks/read-tasks.ts';
import { patchTask, registerBatch, registerTask } from './tasks/save-task.ts';
import { taskStatusHandlers } from './tasks/task-status.ts';
import { explainLastTick, explainRun } from './tasks/why.ts';

/** The code behind each operation in core's table. */
export const handlers: { [Group in keyof Operations]: Handlers<Group> } = {
  tasks: {
    register: registerTask,
    registerBatch,
    list: listTasks,
    get: async ({ store, caller }, id) => showTask(await requireTask(store, caller, id)),
    update: patchTask,
    ...taskStatusHandlers,
    run: runNow,
    backfill,
    history: async (request, id, input) =>
      readHistory(request, await requireTask(request.store, request.caller, id), input),
    why: explainLastTick,
  },
  runs: {
    start: startOne,
    startBatch,
    list: listRuns,
    get: getRun,
    why: explainRun,
    outline: getOutline,
    cancel: stopRun,
    resume: reopenRun,
    settle: settleRun,
  },
  rewakes: {
    schedule: storeRewake,
    list: listRewakes,
    get: getRewake,
    cancel: withdrawRewake,
    cancelByHook,
    getQuota,
    setQuota,
  },
  events: { send: sendEvent },
  approvals: approvalHandlers,
  cron: {
    preview: async ({ store, caller }, { after, ...input }) => {
      const asked = { ...input, after: after === undefined ? store.now() : Date.parse(after) };
      return store.timeShare.run(ownerOf(caller), () => previewCron(asked, store.settings.minInterval));
    },
  },
  caller: {
    async get({ caller: { role, owner, runtimes, readOnly, expiresAt } }) {
      return {
        role,
        owner,
        runtimes,
        readOnly,
        expiresAt: expiresAt === undefined ? undefined : toInstant(expiresAt),
      };
    },
  },
  clock: { get: async ({ store }) => ({ now: toInstant(await store.readClock()) }) },
  runtimes: {
    list: async ({ catalogue, caller }, input) => {
      const listed = (await catalogue.list()).filter(({ id }) => listsRuntime(caller, id));
      return pageOfWhole(listed, { keyOf: ({ id }) => id }, input);
    },
  },
  standingApprovals: standingApprovalHandlers,
  workers: {
    list: async ({ store }, input) =>
      pageOfWhole(await store.view(0, loadWorkers), { keyOf: ({ startedAt, id }) => startedAt + id }, input),
  },
  overview: {
    runs: async ({ store }, { range }) => ({ items: await readRunCounts(store, range) }),
    load: readComingLoad,
    attention: readAttention,
    failing: listFailingTasks,
    tasks: async (request, { ids }) => ({ items: await digestTasks(request, ids) }),
  },
  doctor: { check: examine, breakages: listBreakages },
  owners: { ...ownerHandlers, export: exportOwner, erase: eraseOwner },
  keys: keyHandlers,
};
