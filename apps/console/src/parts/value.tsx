import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted } from '../format.ts';
import { indentCutJson } from './indent-cut-json.ts';

const PREVIEW = { characters: 800, lines: 10 };
const LONGEST_ONE_LINER = 100;
/** More lines than this would take too long to lay out one by one. */
const MOST_WRAPPED_LINES = 2000;

interface Props {
  value: unknown;
  /** The value is the start of a text, or of some JSON. */
  isCut?: boolean;
}

/** Text as it is and anything else as JSON. A long one shows its start, since an output may be a megabyte. */
export function Value({ value, isCut }: Props): VNode {
  const [isWhole, setWhole] = useState(false);
  const isText = typeof value === 'string' && value.trim() !== '' && !(isCut && /^[[{]/.test(value));
  const text = isText ? value : isCut && typeof value === 'string' ? indentCutJson(value) : toJson(value);
  const start = text.slice(0, PREVIEW.characters).split('\n', PREVIEW.lines).join('\n');
  const shown = isWhole || start === text ? text : `${start}…`;
  return (
    <div class="value">
      {isText ? <pre>{shown}</pre> : <IndentedLines text={shown} />}
      {start !== text && (
        <button class="link" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Show less' : `Show all ${counted(text.length, 'character')}`}
        </button>
      )}
      {isCut && <p class="muted footnote">The history kept only the start of this.</p>}
    </div>
  );
}

/** A long line wraps under its own indentation, and one that is too deep for that scrolls. */
function IndentedLines({ text }: { text: string }): VNode {
  const lines = text.split('\n');
  if (lines.length > MOST_WRAPPED_LINES) return <pre class="unwrapped">{text}</pre>;
  return (
    <pre>
      {lines.map((line) => (
        <span class="line" style={{ '--indent': `${line.length - line.trimStart().length + 2}ch` }}>
          {line}
        </span>
      ))}
    </pre>
  );
}

function toJson(value: unknown): string {
  const json = JSON.stringify(value, null, 2);
  const oneLine = json.replace(/\n */g, ' ');
  return oneLine.length <= LONGEST_ONE_LINER ? oneLine : json;
}
