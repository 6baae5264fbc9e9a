import type { ComponentChildren, VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { capitalized } from '../format.ts';
import { Session } from '../session.ts';
import { Dialog } from './dialog.tsx';

/** The text of each named field of the dialog; an empty one is left out. */
export type Answers = Partial<Record<string, string>>;

interface Props {
  label: string;
  tone?: 'primary' | 'danger';
  /** Asked first, with `children` as the rest of the dialog. */
  question?: string;
  children?: ComponentChildren;
  /** Labels by value, in place of the one confirming button. The answer is named `choice`. */
  choices?: Record<string, string>;
  perform: (answers: Answers) => Promise<unknown>;
  /** What to say when it worked. */
  done: string;
}

/** An operation as a button. A viewer sees none. */
export function Action({ label, tone, question, children, choices, perform, done }: Props): VNode | null {
  const { mayChange, report } = useContext(Session);
  const [isAsking, setAsking] = useState(false);
  const [isBusy, setBusy] = useState(false);
  if (!mayChange) return null;

  const act = (form = new FormData()): void => {
    setBusy(true);
    void perform(Object.fromEntries([...form].filter(([, value]) => value !== '')) as Answers)
      .then(
        () => report({ text: done }),
        (error: Error) => report({ text: `${label} failed. ${capitalized(error.message)}`, isFailure: true }),
      )
      .finally(() => setBusy(false));
  };
  const press = (): void => {
    if (isBusy) return;
    if (question) setAsking(true);
    else act();
  };
  const buttons = Object.entries(choices ?? { yes: label }).map(([value, text]) => (
    <button name="choice" value={value} class={tone === 'danger' ? 'danger filled' : 'primary'}>
      {text}
    </button>
  ));

  return (
    <>
      {/* A `disabled` button would lose the keyboard's focus. */}
      <button class={tone} aria-disabled={isBusy} onClick={press}>
        {label}
      </button>
      {isAsking && question && (
        <Dialog title={question} buttons={buttons} onSubmit={act} onClose={() => setAsking(false)}>
          {children}
        </Dialog>
      )}
    </>
  );
}

export function ReasonField(): VNode {
  return (
    <label>
      Reason (optional)
      <input name="reason" maxLength={500} autocomplete="off" />
    </label>
  );
}
