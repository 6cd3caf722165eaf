import { type ReactNode, useId, useLayoutEffect, useRef } from "react";

interface Props {
  title: string;
  /** The label of the button that closes it, as Escape does. */
  dismiss: string;
  onDismiss: () => void;
  action?: ReactNode;
  children: ReactNode;
}

/** Modal for as long as it is rendered. */
export function Dialog({ title, dismiss, onDismiss, action, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it before it leaves the page gives the focus back.
    return () => element?.close();
  }, []);

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onCancel={onDismiss}>
      <div className="stack">
        <h2 id={titleId}>{title}</h2>
        {children}
        <footer className="row">
          <button onClick={onDismiss}>{dismiss}</button>
          {action}
        </footer>
      </div>
    </dialog>
  );
}
