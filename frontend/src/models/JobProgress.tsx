import type { Job } from "../api/types";
import { formatDateTime, Notice, toSentence } from "../ui";

export function JobProgress({ job, what }: { job: Job; what: string }) {
  if (job.state === "succeeded") return null;
  if (job.state === "failed") {
    return (
      <Notice tone="error">
        The {what} of {formatDateTime(job.created_at)} did not finish. {job.error && toSentence(job.error)}
      </Notice>
    );
  }
  return (
    <div>
      <div className="row spread">
        <span>
          {job.state === "queued" ? "Waiting for a worker" : (job.stage ?? "Starting")}
          {job.attempts > 1 && ` (attempt ${job.attempts})`}
        </span>
        <span className="muted">{Math.floor(100 * job.progress)}%</span>
      </div>
      <progress aria-label={`Progress of the ${what}`} value={job.progress} />
    </div>
  );
}
