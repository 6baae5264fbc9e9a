import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted } from '../format.ts';

const PREVIEW = { characters: 800, lines: 10 };
const LONGEST_ONE_LINER = 100;

/** Text as it is and anything else as JSON. A long one shows its start, since an output may be a megabyte. */
export function Value({ value }: { value: unknown }): VNode {
  const [isWhole, setWhole] = useState(false);
  const text = typeof value === 'string' && value.trim() !== '' ? value : toJson(value);
  const start = text.slice(0, PREVIEW.characters).split('\n', PREVIEW.lines).join('\n');
  return (
    <div class="value">
      <pre>{isWhole || start === text ? text : `${start}…`}</pre>
      {start !== text && (
        <button class="link" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Show less' : `Show all ${counted(text.length, 'character')}`}
        </button>
      )}
    </div>
  );
}

function toJson(value: unknown): string {
  const json = JSON.stringify(value, null, 2);
  const oneLine = json.replace(/\n */g, ' ');
  return oneLine.length <= LONGEST_ONE_LINER ? oneLine : json;
}
