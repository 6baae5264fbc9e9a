import { createHash } from 'node:crypto';
import { type Approval, type ApprovalStatus, LONGEST_APPROVAL_COMMENT, type Problem } from '@tickwright/core';
import escapeHtml from 'escape-html';
import { pageHead } from '../dashboard/pages.ts';

const STYLE = `
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
  body { display: grid; place-items: center; min-height: 100dvh; margin: 0; }
  main, form { display: grid; grid-template-columns: minmax(0, 1fr); gap: 1rem; }
  main { box-sizing: border-box; width: min(36rem, 100vw); padding: 2rem 1.25rem; overflow-wrap: anywhere; }
  h1 { font-size: 1.5rem; line-height: 1.25; }
  h1, p, blockquote { margin: 0; }
  p { color: light-dark(#555b66, #aab1bd); }
  blockquote { padding: 1rem; border-radius: 0.5rem; background: light-dark(#f1f3f7, #22262e); font-size: 1.125rem;
    white-space: pre-wrap; unicode-bidi: plaintext; overflow: hidden; }
  label { display: grid; gap: 0.25rem; }
  textarea, button { font: inherit; padding: 0.625rem 0.75rem; border: 1px solid #808793; border-radius: 0.375rem; }
  textarea { background: none; resize: vertical; }
  .answers { display: flex; gap: 0.75rem; }
  button { flex: 1; background: none; font-weight: 600; cursor: pointer; }
  button[value=approve] { background: #2456c9; border-color: #2456c9; color: white; }`;

/** The address is a secret, so the page loads nothing, names itself to nobody and is kept nowhere. */
export const PAGE_HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    `style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'`,
    'img-src data:',
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
  ].join('; '),
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'x-robots-tag': 'noindex',
};

type Ended = Exclude<ApprovalStatus, 'pending'>;

const ENDINGS: Record<Ended, string> = {
  approved: 'Already approved',
  denied: 'Already denied',
  timed_out: 'This request has expired',
  cancelled: 'This request was withdrawn',
};

const IN_UTC = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'short', timeZone: 'UTC' });

/** A chat's preview shows the title to everyone in the room, so that is never a user's text. */
function page(title: string, content: string): string {
  return `${pageHead(title, STYLE)}
<main>
  <h1>${title}</h1>
  ${content}
</main>
</html>`;
}

const quoted = (prompt: string): string => `<blockquote>${escapeHtml(prompt)}</blockquote>`;
const named = (approver: string): string => `<b><bdi>${escapeHtml(approver)}</bdi></b>`;

export function questionPage({ prompt, expiresAt }: Approval, approver: string): string {
  return page(
    'Your approval is needed',
    `${quoted(prompt)}
  <p>You answer as ${named(approver)}. The first answer counts, until ${IN_UTC.format(new Date(expiresAt))} UTC.</p>
  <form method="post">
    <label>Comment (optional) <textarea name="comment" rows="2" maxlength="${LONGEST_APPROVAL_COMMENT}"></textarea></label>
    <div class="answers">
      <button name="decision" value="approve">Approve</button>
      <button name="decision" value="deny">Deny</button>
    </div>
  </form>`,
  );
}

export function answeredPage({ status, prompt }: Approval, approver: string): string {
  return page(
    status === 'approved' ? 'Approved' : 'Denied',
    `${quoted(prompt)}
  <p>Your answer is recorded as that of ${named(approver)}. You can close this page.</p>`,
  );
}

export function endedPage(status: Ended): string {
  return page(ENDINGS[status], '<p>There is nothing left to answer, and this link no longer works.</p>');
}

/** The cause of a server's trouble is for its operator, and this page has no sign-in. */
export function problemPage({ status, code, detail }: Problem): string {
  if (code === 'not_found')
    return page('This link does not work', '<p>Its request has ended, or a part of the link is missing.</p>');
  if (status >= 500)
    return page(
      'Please try again',
      '<p>The service is not available just now. Open the link again in a moment.</p>',
    );
  return page('Your answer was not recorded', `<p>${escapeHtml(detail)}</p>`);
}
