import { TextField } from "../ui";

export const OWN_AE_TITLE = "TRIGPOINT";

/** A DICOM application entity title, in which letter case counts. */
export function AeTitleField(props: { label: string; name: string; defaultValue?: string }) {
  return <TextField {...props} isRequired maxLength={16} spellCheck="false" />;
}
