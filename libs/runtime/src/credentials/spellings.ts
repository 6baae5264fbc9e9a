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
    ...urlEncodingsOf(bytes.toString()),
    bytes.toString('base64').replace(/=+$/, ''),
    bytes.toString('base64url'),
  ];
}

/** For a segment of a path or a value in a query. A colon is legal in both, and some services look for it undecoded. */
export function encodeSegment(text: string): string {
  return encodeStrictly(Buffer.from(text).toString()).replaceAll('%3A', ':');
}

function encodeStrictly(text: string): string {
  return encodeURIComponent(text).replace(
    /[!'()*]/g,
    (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

/** Libraries differ in what they escape and in letter case, and a URL inside another is encoded twice. */
function urlEncodingsOf(text: string): string[] {
  if (/^[\w.-]+$/.test(text)) return [];
  const strict = encodeStrictly(text);
  const encodings = [
    encodeSegment(text),
    encodeURIComponent(text),
    encodeURI(text),
    new URLSearchParams({ '': text }).toString().slice(1),
    strict,
    strict.replaceAll('%20', '+'),
    strict.replaceAll('%2F', '/'),
  ];
  return encodings
    .flatMap((each) => [each, encodeURIComponent(each)])
    .flatMap((each) => [each, each.replace(/%[\dA-F]{2}/g, (escape) => escape.toLowerCase())]);
}
