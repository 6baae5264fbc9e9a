import type { ComponentChildren, TargetedSubmitEvent, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  title: string;
  /** The label of the button that changes nothing. */
  dismissal?: string;
  /** Submit buttons. The one pressed adds its name and value to the form's data. */
  buttons?: ComponentChildren;
  children: ComponentChildren;
  /** While an answer is awaited the dialog stays, so that the answer is seen. */
  isBusy?: boolean;
  onInput?: (form: FormData) => void;
  onSubmit?: (form: FormData) => void;
  onClose: () => void;
}

/** A modal form. Its first field has the focus, or else the harmless button. */
export function Dialog(props: Props): VNode {
  const { title, dismissal = 'Back', buttons, children, isBusy, onInput, onSubmit, onClose } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing gives the focus back to where it was.
    return () => element?.close();
  }, []);
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    onSubmit?.(new FormData(event.currentTarget, event.submitter));
  };
  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      aria-busy={isBusy}
      onClose={() => (isBusy ? dialog.current?.showModal() : onClose())}
    >
      <form onInput={(event) => onInput?.(new FormData(event.currentTarget))} onSubmit={submit}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <div class="actions">
          <button type="button" aria-disabled={isBusy} onClick={() => isBusy || onClose()}>
            {dismissal}
          </button>
          {buttons}
        </div>
      </form>
    </dialog>
  );
}
