import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  title: string;
  /** The label of the button that changes nothing. */
  dismissal?: string;
  /** Submit buttons. The one pressed adds its name and value to the form's data. */
  buttons?: ComponentChildren;
  children: ComponentChildren;
  onSubmit?: (form: FormData) => void;
  onClose: () => void;
}

/** A modal form. Its first field has the focus, or else the harmless button. */
export function Dialog({ title, dismissal = 'Back', buttons, children, onSubmit, onClose }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <form
        method="dialog"
        onSubmit={(event) => onSubmit?.(new FormData(event.currentTarget, event.submitter))}
      >
        <h2 id={titleId}>{title}</h2>
        {children}
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            {dismissal}
          </button>
          {buttons}
        </div>
      </form>
    </dialog>
  );
}
