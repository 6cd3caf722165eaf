import { hasStatus, isClientError } from "../../api/client";
import { isEditable } from "../../cases/identity";
import { Notice, toSentence } from "../../ui";
import type { Progress, SaveQueue, Work } from "./SaveQueue";

const STATUSES: Record<Progress["is"], { label: string; tone: string }> = {
  saved: { label: "Saved", tone: "muted" },
  saving: { label: "Saving…", tone: "muted" },
  signing: { label: "Signing…", tone: "muted" },
  signed: { label: "Signed", tone: "good" },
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

/** What has not got through, and what the person can do about it. */
export function SaveFailure({ work, queue }: { work: Work; queue: SaveQueue }) {
  const { saved, unsaved, isStored, mustSignAgain, progress } = work;
  if (progress.is === "saved" && mustSignAgain && isEditable(saved))
    return <Notice tone="error">Your points are saved, but the case is not signed. Sign again.</Notice>;
  if (progress.is !== "failed") return null;

  const { error } = progress;
  const cause = toSentence(error.message);
  if (isClientError(error) && !hasStatus(error, 401) && !hasStatus(error, 409))
    return (
      <Notice tone="error">
        <p>The server has refused this. {cause}</p>
        {unsaved.length > 0 && (
          <button onClick={() => queue.takeTheirs(saved)}>Discard what is unsaved</button>
        )}
      </Notice>
    );
  if (unsaved.length === 0)
    return (
      <Notice tone="error">{cause} Your points are saved, but your signature may not be. Sign again.</Notice>
    );
  return (
    <Notice tone="error">
      {cause} You can go on: your work is kept {isStored ? "in this browser" : "while this tab stays open"},
      and is sent as soon as it can be. {mustSignAgain && "Your signature is not kept. Sign again then."}
    </Notice>
  );
}
