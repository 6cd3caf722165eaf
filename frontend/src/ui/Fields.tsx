/** Form fields. A field's `name` is the request's name for it, so that the server's errors find it. */

import { type ComponentProps, type ReactNode, useId } from "react";
import * as Aria from "react-aria-components";

interface Labelled {
  /** Without it, give an `aria-label`. */
  label?: ReactNode;
  hint?: ReactNode;
  /** `field`, the default, puts the label above the control. Add `inline` to put it beside, or `short` for a number. */
  className?: string;
}

function FieldParts({ label, hint, children }: Labelled & { children: ReactNode }) {
  return (
    <>
      {label && <Aria.Label>{label}</Aria.Label>}
      {children}
      <Aria.FieldError className="field-error">
        {({ validationErrors }) => <span role="alert">{validationErrors.join(" ")}</span>}
      </Aria.FieldError>
      {hint && (
        <Aria.Text slot="description" className="hint">
          {hint}
        </Aria.Text>
      )}
    </>
  );
}

type TextProps = Labelled & Omit<Aria.TextFieldProps, "className">;
type InputProps = Pick<Aria.InputProps, "min" | "max" | "step" | "placeholder" | "autoCapitalize">;

/** One line of text, or a date or number. React Aria's NumberField would silently clamp a number out of range. */
export function TextField(props: TextProps & InputProps) {
  const { label, hint, min, max, step, placeholder, autoCapitalize, ...field } = props;
  return (
    <Aria.TextField className="field" autoComplete="off" {...field}>
      <FieldParts label={label} hint={hint}>
        <Aria.Input {...{ min, max, step, placeholder, autoCapitalize }} />
      </FieldParts>
    </Aria.TextField>
  );
}

/** Several lines of text. Ctrl+Enter submits the form. */
export function TextArea({ label, hint, ...field }: TextProps) {
  return (
    <Aria.TextField className="field" maxLength={2000} {...field}>
      <FieldParts label={label} hint={hint}>
        <Aria.TextArea
          rows={3}
          onKeyDown={({ key, ctrlKey, metaKey, repeat, currentTarget }) => {
            if (key === "Enter" && (ctrlKey || metaKey) && !repeat) currentTarget.form?.requestSubmit();
          }}
        />
      </FieldParts>
    </Aria.TextField>
  );
}

interface Choice<Value extends string> extends Labelled {
  /** The label of each value. A list of pairs keeps its order even if the values are numbers. */
  options: Partial<Record<Value, string>> | (readonly [Value, string])[];
  /** Without it, the field keeps its own value, and gives it to the form under its `name`. */
  value?: NoInfer<Value> | null;
  defaultValue?: NoInfer<Value>;
  onChange?: (value: NoInfer<Value>) => void;
  name?: string;
  "aria-label"?: string;
  isRequired?: boolean;
  isDisabled?: boolean;
}

/** The options of a table that holds more than a label for each value. */
export const labelsOf = <Value extends string>(table: Record<Value, { label: string }>) =>
  (Object.keys(table) as Value[]).map((value) => [value, table[value].label] as const);

const toPairs = (options: Choice<string>["options"]) =>
  Array.isArray(options) ? options : Object.entries(options);

export function Select<Value extends string>({ label, hint, options, onChange, ...field }: Choice<Value>) {
  return (
    <Aria.Select
      className="field"
      placeholder="Choose…"
      {...field}
      onChange={(key) => onChange?.(key as Value)}
    >
      <FieldParts label={label} hint={hint}>
        <Aria.Button className="select">
          <Aria.SelectValue />
        </Aria.Button>
      </FieldParts>
      <Aria.Popover className="options" offset={2}>
        <Aria.ListBox>
          {toPairs(options).map(([value, text]) => (
            <Aria.ListBoxItem key={value} id={value}>
              {text}
            </Aria.ListBoxItem>
          ))}
        </Aria.ListBox>
      </Aria.Popover>
    </Aria.Select>
  );
}

export function RadioGroup<Value extends string>({
  label,
  hint,
  options,
  onChange,
  ...field
}: Choice<Value>) {
  return (
    <Aria.RadioGroup className="field" {...field} onChange={(value) => onChange?.(value as Value)}>
      <FieldParts label={label} hint={hint}>
        {toPairs(options).map(([value, text]) => (
          <Aria.RadioField key={value} value={value}>
            <Aria.RadioButton className="choice radio">{text}</Aria.RadioButton>
          </Aria.RadioField>
        ))}
      </FieldParts>
    </Aria.RadioGroup>
  );
}

export function Checkbox({ children, ...field }: Aria.CheckboxFieldProps & { children: ReactNode }) {
  return (
    <Aria.CheckboxField {...field}>
      <FieldParts>
        <Aria.CheckboxButton className="choice">
          <span>{children}</span>
        </Aria.CheckboxButton>
      </FieldParts>
    </Aria.CheckboxField>
  );
}

/** Its value lists the `value` of each Checkbox in it that is ticked. */
export function CheckboxGroup({
  label,
  children,
  ...field
}: Labelled & Aria.CheckboxGroupProps & { children: ReactNode }) {
  return (
    <Aria.CheckboxGroup className="field" {...field}>
      <FieldParts label={label}>{children}</FieldParts>
    </Aria.CheckboxGroup>
  );
}

interface FileProps extends Labelled, ComponentProps<"input"> {
  /** Takes the files at once. Without it, the field keeps them for its form. */
  onFiles?: (files: File[]) => void;
}

/** The browser's own file picker. Without a label it is hidden, for a button to open by its `ref`. */
export function FileField({ label, hint, onFiles, ...input }: FileProps) {
  const id = useId();
  return (
    <div className="field" hidden={!label}>
      <label htmlFor={id}>{label}</label>
      <input
        {...input}
        id={id}
        type="file"
        onChange={({ target }) => {
          if (!onFiles) return;
          onFiles([...(target.files ?? [])]);
          // Otherwise, choosing the same file again would not count as a change.
          target.value = "";
        }}
      />
      {hint && <span className="hint">{hint}</span>}
    </div>
  );
}
