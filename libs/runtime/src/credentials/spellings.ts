/** A secret as it is, and as services tend to echo it: escaped, encoded, or without its scheme. */
export function spellingsOf(secret: string): string[] {
  const whole = secret.trim();
  const [, scheme, token] = /^(basic|bearer|token) +(\S+)$/i.exec(whole) ?? [];
  const login = token && scheme?.toLowerCase() === 'basic' && Buffer.from(token, 'base64').toString();
  return [whole, token, login].flatMap((text) => (text ? encodingsOf(text) : []));
}

function encodingsOf(text: string): string[] {
  const bytes = Buffer.from(text);
  const escaped = JSON.stringify(text).slice(1, -1);
  return [
    text,
    escaped,
    escaped.replaceAll('/', '\\/'),
    encodeURIComponent(bytes.toString()),
    new URLSearchParams({ '': text }).toString().slice(1),
    bytes.toString('base64').replace(/=+$/, ''),
    bytes.toString('base64url'),
  ];
}
