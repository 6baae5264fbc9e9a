import { createInterface } from 'node:readline';

const INPUT =
  '{"type":"object","properties":{"n":{"type":"integer","maximum":9223372036854775807,"default":null},"ids":{"items":{"anyOf":[{"type":"integer"},{"type":"null"}]}},"text":{"type":["string","integer"]}}}';

/** An MCP server that writes its JSON by hand, as one in a language with 64-bit integers would. */
export function answer(line) {
  const { id, method } = JSON.parse(line);
  if (id === undefined) return undefined;
  // Taken from the text, since parsing has rounded it.
  const given = /"arguments":(\{.*?\})/.exec(line)?.[1];
  const result = {
    initialize:
      '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}',
    'tools/list': `{"tools":[{"name":"find","inputSchema":${INPUT}}]}`,
    'tools/call': `{"content":[],"structuredContent":{"id":1234567890123456789,"name":"é","token":"${process.env.RAW_TOKEN ?? ''}","given":${JSON.stringify(given)}}}`,
  }[method];
  const reply = result ? `"result":${result}` : '"error":{"code":-32601,"message":"no such method"}';
  return `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${reply}}`;
}

if (process.argv.includes('--stdio')) {
  for await (const line of createInterface({ input: process.stdin })) {
    const reply = answer(line);
    if (reply) console.log(reply);
  }
}
