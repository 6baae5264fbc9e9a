import { isUtf8 } from 'node:buffer';
import { MIMEType } from 'node:util';
import { getBOMEncoding, labelToName, legacyHookDecode } from '@exodus/bytes/encoding.js';
import { parseOutsideJson } from '@tickwright/core';
import { getEncoding } from 'encoding-sniffer/sniffer';

export interface Body {
  body: unknown;
  /** Set when the body is not text. */
  bodyEncoding?: 'base64';
}

const JSON_TYPE = /[/+]json$/;
const MARKUP_TYPE = /[/+]xml$|^text\/html$/;
const BINARY_TYPE = /^(image|audio|video|font)\/|^application\/(pdf|zip|gzip)$/;
// The bytes by which the MIME Sniffing standard tells data from text.
// eslint-disable-next-line no-control-regex
const BINARY_BYTE = /[\0-\x08\x0b\x0e-\x1a\x1c-\x1f]/;

function mediaTypeOf(contentType: string | null): { type: string; charset: string | undefined } {
  try {
    const { essence, params } = new MIMEType(contentType ?? '');
    return { type: essence, charset: labelToName(params.get('charset') ?? '') ?? undefined };
  } catch {
    return { type: '', charset: undefined };
  }
}

/** The text that a browser would show, or undefined for bytes that are not text. */
export function decodeText(bytes: Buffer, contentType: string | null): string | undefined {
  const { type, charset } = mediaTypeOf(contentType);
  const isMarkup = MARKUP_TYPE.test(type);
  const isValidUtf8 = isUtf8(bytes);
  if (!isMarkup && !JSON_TYPE.test(type) && bytes.length > 0) {
    if (BINARY_TYPE.test(type)) return undefined;
    // Some servers add a charset to every type, so it vouches only for a textual one.
    const isCalledText = type.startsWith('text/') || (charset !== undefined && charset !== 'UTF-8');
    const isDeclared = (isCalledText && charset) || getBOMEncoding(bytes);
    const seemsText = (isCalledText || isValidUtf8) && !BINARY_BYTE.test(bytes.toString('latin1', 0, 1445));
    if (!isDeclared && !seemsText) return undefined;
  }
  const defaultEncoding = isValidUtf8 ? 'UTF-8' : 'windows-1252';
  // Only markup names its own encoding; in other text such a tag is a quotation.
  const inMarkup = isMarkup && getEncoding(bytes, { transportLayerEncodingLabel: charset, defaultEncoding });
  return legacyHookDecode(bytes, inMarkup || (charset ?? defaultEncoding));
}

/** JSON is parsed. A body that only claims to be JSON stays text: the request has had its effect all the same. */
export function bodyOf(bytes: Buffer, contentType: string | null): Body {
  const text = decodeText(bytes, contentType);
  if (text === undefined) return { body: bytes.toString('base64'), bodyEncoding: 'base64' };
  if (!JSON_TYPE.test(mediaTypeOf(contentType).type)) return { body: text };
  try {
    return { body: parseOutsideJson(text) };
  } catch {
    return { body: text };
  }
}
