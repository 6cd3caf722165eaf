import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useId } from "react";
import { Dialog } from "./Dialog";
import { ErrorNotice } from "./Notice";

interface Props {
  title: string;
  /** The label of the button that sends it. */
  submit: string;
  onSubmit: (form: FormData) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** Closes once the server has agreed. On a refusal it says why, and keeps what was typed. */
export function FormDialog({ title, submit, onSubmit, onClose, children }: Props) {
  const id = useId();
  const sending = useMutation({ mutationFn: onSubmit, onSuccess: onClose });
  return (
    <Dialog
      title={title}
      dismiss="Cancel"
      onDismiss={onClose}
      action={
        <button className="primary" form={id} disabled={sending.isPending}>
          {submit}
        </button>
      }
    >
      <form
        id={id}
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (!sending.isPending) sending.mutate(new FormData(event.currentTarget));
        }}
      >
        {children}
        <ErrorNotice error={sending.error} />
      </form>
    </Dialog>
  );
}

const LONGEST_TEXT = 2000;

/** Ctrl+Enter sends its form. */
export function TextField(props: {
  label: string;
  value: string;
  onChange: (text: string) => void;
  required?: boolean;
}) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{props.label}</label>
      <textarea
        id={id}
        rows={3}
        maxLength={LONGEST_TEXT}
        required={props.required}
        value={props.value}
        onChange={(event) => props.onChange(event.target.value)}
        onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
          if (key === "Enter" && (ctrlKey || metaKey)) currentTarget.form?.requestSubmit();
        }}
      />
    </div>
  );
}

export const textIn = (form: FormData, name: string) => form.get(name) as string;
