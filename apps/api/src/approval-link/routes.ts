import { type Tickwright, TickwrightError, fieldError } from '@tickwright/core';
import { APPROVAL_LINK_PATH, surfaceFor } from '@tickwright/engine';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { sendPage } from '../dashboard/page-policy.ts';
import { acceptFormBodies } from '../http/form-body.ts';
import { problemHandler } from '../http/problems.ts';
import type { Services } from '../services.ts';
import { PAGE_HEADERS, answeredPage, endedPage, problemPage, questionPage } from './pages.ts';

/** Room for the longest comment, at nine bytes for each percent-encoded character. */
const FORM = { bodyLimit: 16 * 1024 };
const ROUTE = `${APPROVAL_LINK_PATH}/*`;
const GONE = 410;

interface LinkRequest {
  Params: { '*': string };
  Body: URLSearchParams | undefined;
}

interface Opened {
  id: string;
  approver: string;
  approvals: Tickwright['approvals'];
}

const send = (reply: FastifyReply, html: string): FastifyReply => sendPage(reply, html, PAGE_HEADERS);

/** The token is all that counts here: no cookie is read, so a form of another site has nothing to borrow. */
export function approvalLinkRoutes(
  scope: FastifyInstance,
  { engine, logger }: Services,
  done: () => void,
): void {
  acceptFormBodies(scope);
  scope.setErrorHandler(problemHandler(logger, (reply, problem) => send(reply, problemPage(problem))));

  async function open(token: string): Promise<Opened> {
    const holder = await engine.holderOfLink(token);
    if (!holder) throw new TickwrightError('not_found', 'this link is unknown');
    const { approvalId: id, approver } = holder;
    return { id, approver, approvals: surfaceFor(engine, { role: 'owner', owner: approver }).approvals };
  }

  async function show(reply: FastifyReply, { id, approver, approvals }: Opened): Promise<FastifyReply> {
    const approval = await approvals.get(id);
    if (approval.status === 'pending') return send(reply, questionPage(approval, approver));
    return send(reply.status(GONE), endedPage(approval.status));
  }

  // Chat apps and mail scanners fetch every link that they see, so this one only reads.
  scope.get<LinkRequest>(ROUTE, async ({ params }, reply) => show(reply, await open(params['*'])));

  scope.post<LinkRequest>(ROUTE, FORM, async ({ params, body }, reply) => {
    const opened = await open(params['*']);
    const decision = body?.get('decision');
    if (decision !== 'approve' && decision !== 'deny')
      throw fieldError('invalid_request', 'decision', 'takes approve or deny');
    // A form sends each line break as CRLF, but counts it as one character.
    const comment = body?.get('comment')?.replaceAll('\r\n', '\n').trim();
    try {
      const approval = await opened.approvals[decision](opened.id, comment ? { comment } : {});
      return await send(reply, answeredPage(approval, opened.approver));
    } catch (error) {
      if (error instanceof TickwrightError && error.code === 'conflict') return show(reply, opened);
      throw error;
    }
  });
  done();
}
