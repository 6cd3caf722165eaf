export const OWN_TITLE = "TRIGPOINT";

/** An application entity title, in which letter case counts. */
export function TitleField({ label, name, value }: { label: string; name: string; value?: string }) {
  return (
    <label className="field">
      {label}
      <input name={name} required maxLength={16} defaultValue={value} autoComplete="off" spellCheck={false} />
    </label>
  );
}
