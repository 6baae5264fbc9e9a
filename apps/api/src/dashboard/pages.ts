export const SIGN_IN_PATH = '/admin/sign-in';
export const SIGN_OUT_PATH = '/admin/sign-out';

/** The title must be safe as markup. */
export function pageHead(title: string, style: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${style}</style>`;
}

const STYLE = `
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
  body { display: grid; place-items: center; min-height: 100vh; margin: 0; }
  form, main { display: grid; gap: 0.75rem; width: min(22rem, 90vw); }
  h1, p { margin: 0; }
  input, button { font: inherit; padding: 0.5rem 0.75rem; border-radius: 0.375rem; border: 1px solid GrayText; }
  button { background: #2456c9; border-color: #2456c9; color: white; cursor: pointer; }
  [role=alert] { color: light-dark(#b3261e, #ffb4ab); }`;

const REFUSALS = {
  unauthorized: 'This key is unknown or was revoked.',
  rate_limited: 'This key is unknown or was revoked, like many others from your address.',
  unavailable: 'The API cannot reach Redis, so it cannot check this key. Try again in a moment.',
  forbidden: 'This key is for programs. Sign in with an admin or viewer key.',
};
export type Refusal = keyof typeof REFUSALS;

function page(title: string, markup: string): string {
  return `${pageHead(`${title} · Tickwright`, STYLE)}
${markup}
</html>`;
}

/** A form with no action posts to its own address, query included, so no page here holds a visitor's text. */
function formPage(title: string, fields: string): string {
  return page(title, `<form method="post"><h1>Tickwright</h1>${fields}<button>${title}</button></form>`);
}

export function signInPage(refusal?: Refusal): string {
  return formPage(
    'Sign in',
    `<label for="key">Admin or viewer key</label>
  <input id="key" name="key" type="password" autocomplete="current-password" required autofocus>
  ${refusal ? `<p role="alert">${REFUSALS[refusal]}</p>` : ''}`,
  );
}

export function signOutPage(): string {
  return formPage('Sign out', '<p>End this session?</p>');
}

export function notSignedOutPage(): string {
  return formPage(
    'Sign out',
    '<p role="alert">You are still signed in: the API cannot reach Redis, so it cannot end the session. Try again in a moment.</p>',
  );
}

export function unavailablePage(): string {
  return page(
    'Unavailable',
    `<meta http-equiv="refresh" content="5">
<main><h1>Tickwright</h1><p role="alert">The API cannot reach Redis. This page tries again by itself.</p></main>`,
  );
}
