/** The body of the message that the alert URL receives. Times are instants. */
export interface Alert {
  type:
    'task.failing' | 'task.recovered' | 'task.paused' | 'task.missed' | 'task.skipped' | 'approval.requested';
  /** When the change happened. */
  timestamp: string;
  data: {
    /** Absent for an approval of a run that has no task. */
    taskId?: string;
    /** Absent if the task has been deleted since. */
    taskName?: string;
    taskKey?: string;
    owner: string;
    runtime: string;
    /** The run, or the row of history for the missed or skipped ticks. */
    runId: string;
    status?: 'FAILURE' | 'PARTIAL';
    reason?: string;
    error?: string;
    count?: number;
    firstTick?: string;
    lastTick?: string;
    approvalId?: string;
    prompt?: string;
    approvers?: string[];
    /** By approver, the address at which that one answers. Absent if the approval has ended since. */
    links?: Record<string, string>;
    expiresAt?: string;
  };
}
