import { useId } from "react";
import { type Edits, type Field, type Settings, textOf } from "./settingsSchema";

interface Props {
  fields: Field[];
  base: Settings;
  edits: Edits;
  onChange: (edits: Edits) => void;
}

export function SettingsFields({ fields, base, edits, onChange }: Props) {
  return [...new Set(fields.map(({ section }) => section))].map((section) => (
    <fieldset key={section ?? ""} className="settings">
      <legend>{section ?? "general"}</legend>
      {fields
        .filter((field) => field.section === section)
        .map((field) => (
          <Setting
            key={field.path}
            field={field}
            value={edits[field.path] ?? textOf(base, field)}
            onChange={(text) => onChange({ ...edits, [field.path]: text })}
          />
        ))}
    </fieldset>
  ));
}

function Setting({
  field,
  value,
  onChange,
}: {
  field: Field;
  value: string;
  onChange: (text: string) => void;
}) {
  const id = useId();
  const options = field.type === "boolean" ? ["true", "false"] : field.enum;
  const control = {
    id,
    value,
    "aria-describedby": `${id}-hint`,
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value),
  };
  return (
    <div className="field">
      <label htmlFor={id}>{field.key}</label>
      {options ? (
        <select {...control}>
          {field.mayBeEmpty && <option value="">automatic</option>}
          {options.map((option) => (
            <option key={option}>{option}</option>
          ))}
        </select>
      ) : (
        <input
          {...control}
          type="number"
          step={field.type === "integer" ? 1 : "any"}
          min={field.minimum}
          max={field.maximum}
          required={!field.mayBeEmpty}
          placeholder={field.mayBeEmpty ? "automatic" : undefined}
        />
      )}
      <span id={`${id}-hint`} className="hint">
        {field.description}
      </span>
    </div>
  );
}
