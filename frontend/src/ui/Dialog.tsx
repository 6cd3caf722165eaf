import { type ReactNode, useState } from "react";
import * as Aria from "react-aria-components";
import { Button } from "./Button";
import { Form } from "./Form";

interface Props {
  title: string;
  /** The label of the button that closes the dialog, as Escape does. */
  dismiss?: string;
  onClose: () => void;
  children: ReactNode;
}

/** A dialog that is open, and modal, for as long as it is rendered. */
export function Dialog({ dismiss = "Close", action, children, ...props }: Props & { action?: ReactNode }) {
  return (
    <Modal {...props}>
      {children}
      <footer className="row">
        <Button onPress={props.onClose}>{dismiss}</Button>
        {action}
      </footer>
    </Modal>
  );
}

interface FormProps extends Props {
  /** The label of the submit button. */
  submit: string;
  onSubmit: (data: FormData) => Promise<unknown>;
}

/** A dialog that closes once `onSubmit` succeeds. Otherwise it says why not, and keeps what was typed. */
export function FormDialog({ submit, dismiss = "Cancel", onSubmit, children, ...props }: FormProps) {
  const footer = (
    <footer className="row">
      <Button onPress={props.onClose}>{dismiss}</Button>
      <Button type="submit" className="primary">
        {submit}
      </Button>
    </footer>
  );
  return (
    <Modal {...props}>
      <Form onSubmit={(data) => onSubmit(data).then(props.onClose)} footer={footer}>
        {children}
      </Form>
    </Modal>
  );
}

interface DialogButtonProps {
  label: ReactNode;
  "aria-label"?: string;
  /** Renders the dialog, given the function that closes it. */
  children: (close: () => void) => ReactNode;
}

/** A button that opens a dialog. The dialog goes when the button does. */
export function DialogButton({ label, children, ...props }: DialogButtonProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...props} aria-haspopup="dialog" onPress={() => setOpen(true)}>
        {label}
      </Button>
      {isOpen && children(() => setOpen(false))}
    </>
  );
}

/** A button that opens a FormDialog, as for a confirmation. */
export function FormDialogButton(props: Omit<FormProps, "onClose"> & Omit<DialogButtonProps, "children">) {
  const { label, "aria-label": name, ...dialog } = props;
  return (
    <DialogButton label={label} aria-label={name}>
      {(close) => <FormDialog {...dialog} onClose={close} />}
    </DialogButton>
  );
}

function Modal({ title, onClose, children }: Props) {
  return (
    <Aria.ModalOverlay isOpen onOpenChange={onClose} className="backdrop">
      <Aria.Modal className="dialog">
        <Aria.Dialog ref={focusFirstControl} className="stack">
          <Aria.Heading slot="title">{title}</Aria.Heading>
          {children}
        </Aria.Dialog>
      </Aria.Modal>
    </Aria.ModalOverlay>
  );
}

function focusFirstControl(dialog: HTMLElement | null) {
  dialog?.querySelector<HTMLElement>(":is(input, textarea, button):enabled, a, [tabindex='0']")?.focus();
}
