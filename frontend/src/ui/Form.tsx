import { type MouseEvent, type ReactNode, type SyntheticEvent, useEffect, useRef, useState } from "react";
import * as Aria from "react-aria-components";
import { flushSync } from "react-dom";
import { ApiError } from "../api/client";
import { FormPending, useSingleAction } from "./Button";
import { toSentence } from "./format";
import { Notice } from "./Notice";

interface Errors {
  byField: Record<string, string[]>;
  general: string[];
}

const NO_ERRORS: Errors = { byField: {}, general: [] };

interface Props extends Omit<Aria.FormProps, "onSubmit"> {
  /** Sends the request. The form shows whatever it throws. */
  onSubmit: (data: FormData) => unknown;
  /** Comes after the errors. */
  footer?: ReactNode;
}

/** Sends one request at a time. An error of the server appears beside the field that has its `name`. */
export function Form({ onSubmit, footer, children, className = "stack", ...props }: Props) {
  const ref = useRef<HTMLFormElement>(null);
  const [isPending, run] = useSingleAction();
  const [errors, setErrors] = useState(NO_ERRORS);

  // This moves the focus to the first field at fault.
  useEffect(() => {
    if (Object.keys(errors.byField).length > 0) ref.current?.checkValidity();
  }, [errors]);

  async function submit(form: HTMLFormElement, submitter: HTMLElement | null) {
    setErrors(NO_ERRORS);
    try {
      await onSubmit(new FormData(form, submitter));
    } catch (error) {
      setErrors(assignErrors(error as Error, form));
    }
  }

  // A field's error blocks the form until that field changes, but the remedy may lie in another field.
  function clearErrorsOnSubmit({ target }: MouseEvent) {
    if ((target as Element).closest("[type=submit]")) flushSync(() => setErrors(NO_ERRORS));
  }

  return (
    <Aria.Form
      {...props}
      ref={ref}
      className={className}
      validationErrors={errors.byField}
      onClickCapture={clearErrorsOnSubmit}
      onSubmit={(event) => {
        event.preventDefault();
        void run(() => submit(event.currentTarget, (event.nativeEvent as SubmitEvent).submitter));
      }}
      render={(attributes) => (
        <form
          {...attributes}
          onInput={revalidate}
          // A held Enter submits once.
          onKeyDownCapture={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
        />
      )}
    >
      <FormPending value={isPending}>
        {children}
        {errors.general.map((message) => (
          <Notice key={message} tone="error">
            {message}
          </Notice>
        ))}
        {footer}
      </FormPending>
    </Aria.Form>
  );
}

/** React Aria clears an error when its field loses the focus, which would move the button under a click. */
function revalidate({ target }: SyntheticEvent) {
  if ((target as Element).ariaInvalid === "true") target.dispatchEvent(new Event("change"));
}

/** Gives each error of an RFC 9457 problem to the field whose name is the longest ending of its path. */
function assignErrors(error: Error, form: HTMLFormElement): Errors {
  const fields = error instanceof ApiError ? error.fields : [];
  const errors: Errors = { byField: {}, general: fields.length > 0 ? [] : [toSentence(error.message)] };
  for (const { field, detail } of fields) {
    const steps = field.split(".");
    const name = steps
      .map((_, index) => steps.slice(index).join("."))
      .find((each) => form.elements.namedItem(each));
    const words = steps.at(-1)?.replaceAll("_", " ");
    if (name) (errors.byField[name] ??= []).push(toSentence(detail));
    else errors.general.push(toSentence(words ? `${words}: ${detail}` : detail));
  }
  return errors;
}

export const getText = (data: FormData, name: string) => data.get(name) as string;
