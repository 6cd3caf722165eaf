import { hasStatus } from "../../api/client";
import { Notice } from "../../ui/Notice";
import { sentence } from "../../ui/wording";
import type { Progress } from "./SaveQueue";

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

export function SaveFailure({ error, onRetry }: { error: Error; onRetry: () => void }) {
  return (
    <Notice tone="error">
      <div className="stack">
        <p>
          {sentence(error.message)} Your work is kept on this page.{" "}
          {hasStatus(error, 401) && (
            <a href="/login" target="_blank">
              Log in in a new tab, then try again here.
            </a>
          )}
        </p>
        <button onClick={onRetry}>Try again</button>
      </div>
    </Notice>
  );
}
