import { TickwrightError, messageOf } from '@tickwright/core';
import {
  type Document,
  LineCounter,
  type Scalar,
  type YAMLError,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  parseDocument,
  visit,
} from 'yaml';
import { badInput } from '../admin/exit-codes.ts';

type Slip = [offset: number, message: string];

const PATH_SEGMENT = /\[(\d+|"(?:[^"\\]|\\.)*")\]|([^.[]+)/g;

const UNQUOTED_STAR = 'YAML reads a leading * as an alias; put the value in quotes, as in "* * * * *"';

/** What a line that does not parse usually suffers from, which the parser's own words do not name. */
const USUAL_CAUSES: [RegExp, string][] = [
  [/: +\*/, UNQUOTED_STAR],
  [/^\s*```/, 'this is a Markdown fence; remove it'],
  [/^\s*\/[/*]/, 'JSON has no comments, and those of YAML start with #'],
  [/[^\S \t\r]/, 'this line has a no-break or other special space; type a plain one'],
  [/[“”‘’]/, 'this line has curly quotes; type straight ones'],
];

function explain({ code, message, pos: [offset] }: YAMLError, text: string): Slip {
  if (code === 'MULTIPLE_DOCS') return [offset, 'a second document starts here; a file takes one'];
  if (code === 'DUPLICATE_KEY') return [offset, 'this field is given twice; keep one'];
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1);
  return [offset, USUAL_CAUSES.find(([sign]) => sign.test(line))?.[1] ?? message];
}

/** YAML would read the postcode 01234 as 1234, and round a long id. */
function isAltered({ value, source = '' }: Scalar): boolean {
  if (typeof value !== 'number') return false;
  const isRounded = Math.abs(value) > Number.MAX_SAFE_INTEGER && !/^[-+]?[\d.]+e/i.test(source);
  return !Number.isFinite(value) || isRounded || /^[-+]?0\d|^\+/.test(source);
}

function findSlip(document: Document): Slip | undefined {
  let slip: Slip | undefined;
  const anchors = new Set<string | undefined>();
  visit(document, {
    Node(_, node) {
      const [offset = 0] = node.range ?? [];
      if (isScalar(node) && isAltered(node))
        slip ??= [offset, `${node.source} would not stay the same as a number; put it in quotes`];
      if (isAlias(node) && !anchors.has(node.source))
        slip ??= [offset, `there is no anchor &${node.source} above; ${UNQUOTED_STAR}`];
      anchors.add(node.anchor);
    },
  });
  return slip;
}

/** Where the field starts or, if it is missing, the nearest thing around it. */
function offsetOf(document: Document, field: string): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const [, bracketed, plain] of field.matchAll(PATH_SEGMENT)) {
    const segment = plain ?? String(JSON.parse(bracketed ?? ''));
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && key.value === segment)
      : undefined;
    const start: unknown = isSeq(node) ? node.items[Number(segment)] : pair?.key;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
  }
  return offset;
}

/** JSON is read as the subset of YAML that it is, which gives its errors lines too. */
export function parseSource(
  name: string,
  source: string,
): { value: unknown; lineOf: (field: string) => number } {
  const text = source.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const isJson = /\.json$/i.test(name);
  const document = parseDocument(text, {
    lineCounter,
    schema: isJson ? 'json' : 'core',
    merge: !isJson,
    stringKeys: true,
    resolveKnownTags: false,
    prettyErrors: false,
  });
  const lineAt = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line);
  // Later errors mostly follow from the first.
  const [error] = [...document.errors, ...document.warnings];
  const slip = error ? explain(error, text) : findSlip(document);
  if (slip)
    throw TickwrightError.fromFaults('invalid_request', [
      { field: `${name}:${lineAt(slip[0])}`, message: slip[1] },
    ]);
  try {
    // Enough for an anchor that every task of a large file uses, and far short of an expansion bomb.
    const value: unknown = document.toJS({ maxAliasCount: 20_000 });
    return { value, lineOf: (field) => lineAt(offsetOf(document, field)) };
  } catch (cause) {
    throw badInput(`${name}: ${messageOf(cause)}`);
  }
}
