import { useQuery } from "@tanstack/react-query";
import { unwrap, api } from "../api/client";
import type { Job } from "../api/types";
import { ErrorNotice } from "../ui";
import { duration } from "./figures";
import { JobProgress } from "./JobProgress";
import { LossCurves } from "./LossCurves";
import { isUnderWay, trainingQuery } from "./queries";
import { useProjectAction } from "./useProjectAction";

export function TrainingProgress({ slug, job }: { slug: string; job: Job }) {
  const isRunning = isUnderWay(job);
  const training = useQuery(trainingQuery(job.training_id, isRunning)).data;
  const params = { path: { job_id: job.id } };
  const act = useProjectAction(slug, () =>
    unwrap(
      isRunning
        ? api.POST("/api/v1/jobs/{job_id}/cancellation", { params })
        : api.POST("/api/v1/jobs/{job_id}/retry", { params }),
    ),
  );

  return (
    <div className="stack">
      <JobProgress job={job} what={job.kind === "train" ? "training" : "recalibration"} />
      {(isRunning || job.can_retry) && (
        <div className="row">
          <button disabled={act.isPending} onClick={() => act.mutate()}>
            {isRunning ? "Stop" : "Resume"}
          </button>
          <span className="hint">
            {training?.seconds_left != null && `About ${duration(training.seconds_left)} left. `}
            {isRunning
              ? "It goes on if you leave this page. If you stop it, what it has learned is kept."
              : "It resumes with the labels that it began with; a new one takes today’s."}
          </span>
        </div>
      )}
      <ErrorNotice error={act.error} />
      {training && <LossCurves curves={training.curves} />}
    </div>
  );
}
