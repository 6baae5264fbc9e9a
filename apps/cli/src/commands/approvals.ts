import type { Approval } from '@tickwright/core';
import type { Command } from 'commander';
import { addExamples } from '../admin/help.ts';
import { OperationCommands } from '../admin/operation-commands.ts';
import type { Session } from '../admin/session.ts';
import { cut, fields } from '../output/table.ts';
import { when } from '../output/times.ts';

function view(approval: Approval): string[] {
  return fields({
    Approval: approval.id,
    Status: approval.status,
    Prompt: approval.prompt,
    'Answered by': approval.answeredBy,
    Approvers: approval.approvers?.join(', '),
    Owner: approval.owner,
    Run: approval.runId,
    Requested: when(approval.requestedAt),
    Expires: approval.status === 'pending' ? when(approval.expiresAt) : undefined,
  });
}

function defineStanding(command: Command, session: Session): void {
  command.description('Standing approvals, which answer for a hook that asks in a routine');
  const standing = new OperationCommands(command, session, 'standingApprovals');
  const argument = 'runtime';
  standing.addList('list', {
    argument,
    columns: {
      TOOL: ({ tool }) => tool,
      OWNER: ({ owner }) => owner,
      BY: ({ grantedBy }) => grantedBy,
      GRANTED: ({ grantedAt }) => when(grantedAt),
    },
    examples: ['approvals standing list agent:demo'],
  });
  standing.add('grant', {
    argument,
    view: ({ tool, owner, runtime }) => [`Granted ${tool} of ${runtime} to ${owner}.`],
    examples: ["approvals standing grant agent:demo --tool deploy --owner '*'"],
  });
  standing.add('revoke', {
    argument,
    view: ({ revoked }) => [revoked ? 'Revoked.' : 'There was none for exactly this tool and owner.'],
    examples: ['approvals standing revoke agent:demo --tool deploy --owner user:alice'],
  });
}

export function define(command: Command, session: Session): void {
  addExamples(command, 'approvals list', 'approvals approve APPROVAL');
  const approvals = new OperationCommands(command, session, 'approvals');
  approvals.addList('list', {
    columns: {
      ID: ({ id }) => id,
      OWNER: ({ owner }) => owner,
      EXPIRES: ({ expiresAt }) => when(expiresAt),
      PROMPT: ({ prompt }) => cut(prompt),
    },
    examples: ['approvals list --owner user:kim'],
  });
  approvals.add('get', { view, examples: ['approvals get APPROVAL'] });
  approvals.add('approve', { view, examples: ["approvals approve APPROVAL --comment 'sums checked'"] });
  approvals.add('deny', { view, examples: ['approvals deny APPROVAL --owner user:kim'] });
  approvals.add('link', {
    view: ({ url }) => [url],
    examples: ['approvals link APPROVAL --approver user:kim'],
  });
  defineStanding(command.command('standing'), session);
}
