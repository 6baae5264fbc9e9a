import { type VNode, createContext } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { ApiError } from '../api/call.ts';
import type { Freshness } from '../api/keep-fresh.ts';
import { useLive } from '../api/use-live.ts';
import { writing } from '../api/write.ts';
import { sentence } from '../format.ts';
import { BASE, paths } from '../paths.ts';
import { type Answers, type Command, Session } from '../session.ts';
import { Dialog } from './dialog.tsx';

/** A command as a button. A viewer sees none. The app holds its dialog, which so outlives the button. */
export function Action(command: Command): VNode | null {
  const { mayChange, begin } = useContext(Session);
  if (!mayChange) return null;
  return (
    <button class={command.tone} onClick={() => begin(command)}>
      {command.label}
    </button>
  );
}

const Form = createContext<{ answers: Answers; wasSent: boolean }>({ answers: {}, wasSent: false });

/** What the dialog's fields have held since the user last typed, for a preview. */
export function useAnswers(): Answers {
  return useContext(Form).answers;
}

interface DialogProps {
  command: Command;
  /** Follows every try, with its outcome if it worked. */
  onTried: (outcome?: string) => void;
  onClose: () => void;
}

/** Asks a command's question, sends it, and stays until it has worked. One with no question shows only while it is sent. */
export function CommandDialog({ command, onTried, onClose }: DialogProps): VNode {
  const { label, tone, question, children, choices, perform } = command;
  const [answers, setAnswers] = useState<Answers>({});
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState<Error>();
  const isSending = useRef(false);

  const submit = async (form = new FormData()): Promise<void> => {
    if (isSending.current) return;
    isSending.current = true;
    setBusy(true);
    setFailure(undefined);
    try {
      const { result, isRepeat } = await writing((write) => perform(write, answersIn(form)));
      onTried(isRepeat ? `${result} This repeated the request that got no answer.` : result);
    } catch (error) {
      setFailure(error as Error);
      onTried();
    }
    isSending.current = false;
    setBusy(false);
  };
  useLayoutEffect(() => {
    if (!question) void submit();
  }, []);

  // A `disabled` button would lose the keyboard's focus.
  const buttons = Object.entries(question && choices ? choices : { '': label }).map(([value, text]) => (
    <button
      name="choice"
      value={value}
      class={tone === 'danger' ? 'danger filled' : 'primary'}
      aria-disabled={isBusy}
    >
      {text}
    </button>
  ));
  return (
    <Dialog
      title={question ?? label}
      dismissal={failure ? 'Close' : 'Back'}
      buttons={buttons}
      isBusy={isBusy}
      onInput={(form) => setAnswers(answersIn(form))}
      onSubmit={(form) => void submit(form)}
      onClose={onClose}
    >
      <Form.Provider value={{ answers, wasSent: isBusy || failure !== undefined }}>
        {question ? children : isBusy && <p class="muted awaited">Waiting for the answer…</p>}
      </Form.Provider>
      {failure && <Failure error={failure} />}
    </Dialog>
  );
}

function answersIn(form: FormData): Answers {
  return Object.fromEntries([...form].filter(([, value]) => value !== '')) as Answers;
}

function Failure({ error }: { error: Error }): VNode {
  const { isInDoubt = false, status = 0 } = error instanceof ApiError ? error : {};
  return (
    <div class={`callout ${isInDoubt ? 'warn' : 'bad'}`} role="alert">
      <div>
        <strong>{isInDoubt ? 'This may or may not have taken effect' : 'Not done'}</strong>
        <p>
          {sentence(error.message)} {isInDoubt && 'Send it again as it is: it will not take effect twice.'}
          {status === 401 && (
            <>
              <a href={paths.signIn(BASE)} target="_blank">
                Sign in from a new tab
              </a>
              , then send it again.
            </>
          )}
        </p>
      </div>
    </div>
  );
}

interface MeanwhileProps extends Pick<Freshness, 'follow'> {
  /** Says what has made the dialog's question moot, if anything has. */
  check: () => Promise<string | undefined>;
}

/** Inside a dialog, tells of what happens to its subject while the user makes up their mind. */
export function Meanwhile({ check, follow }: MeanwhileProps): VNode | null {
  const { data } = useLive('meanwhile', check, { follow, isFinal: (news) => news !== undefined });
  // After a try, the news may be of that try itself, and the server's answer says more.
  if (useContext(Form).wasSent || !data) return null;
  return (
    <p class="callout warn" role="status">
      {data}
    </p>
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
