import { Notice } from "../../ui/Notice";
import { sentence } from "../../ui/wording";
import type { Progress, Work } from "./SaveQueue";

const STATUSES: Record<Progress["is"], { label: string; tone: string }> = {
  saved: { label: "Saved", tone: "muted" },
  saving: { label: "Saving…", tone: "muted" },
  signing: { label: "Signing…", tone: "muted" },
  failed: { label: "Not saved", tone: "bad" },
  conflict: { label: "Not saved", tone: "bad" },
};

export function SaveStatus({ progress }: { progress: Progress }) {
  const { label, tone } = STATUSES[progress.is];
  return (
    <span role="status" aria-label="Saving" className={tone}>
      {label}
    </span>
  );
}

export function SaveFailure({ work: { unsaved, isShelved }, error }: { work: Work; error: Error }) {
  return (
    <Notice tone="error">
      {sentence(error.message)}{" "}
      {unsaved.length === 0
        ? "Your points are saved, but your signature may not be. Sign again."
        : `You can go on: your work is kept ${isShelved ? "in this browser" : "while this tab stays open"}, and is sent as soon as it can be.`}
    </Notice>
  );
}
