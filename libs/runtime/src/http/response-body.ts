import { MIMEType } from 'node:util';
import type { Response } from 'undici';

/** The body as text, or undefined as soon as it passes the limit. */
export async function readText(response: Response, maxBytes: number): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return decoderFor(response).decode(Buffer.concat(chunks));
}

function decoderFor({ headers }: Response): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(new MIMEType(headers.get('content-type') ?? '').params.get('charset') ?? 'utf-8');
  } catch {
    return new TextDecoder();
  }
}

/** JSON is parsed. A body that only claims to be JSON stays text: the request has had its effect all the same. */
export function parseBody({ headers }: Response, text: string): unknown {
  if (!/^[^;]*[/+]json\s*(;|$)/i.test(headers.get('content-type') ?? '')) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
