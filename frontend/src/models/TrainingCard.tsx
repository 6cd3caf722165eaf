import { skipToken, useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { useProjectMutation } from "../api/projects";
import type { Job, Project, Release } from "../api/types";
import { cancelJob, isUnfinished, JobProgress, retryJob } from "../jobs/JobProgress";
import { Button, ErrorNotice } from "../ui";
import { formatDuration } from "./figures";
import { GateShortfall } from "./Gate";
import { LossCurves } from "./LossCurves";
import { TrainingForm } from "./TrainingForm";
import { TrainingRule } from "./TrainingRule";

interface Props {
  project: Project;
  active: Release | undefined;
  job: Job | null | undefined;
}

export function TrainingCard({ project: { slug, cases }, active, job }: Props) {
  return (
    <section className="card stack" aria-label="Training">
      <h2>Train a candidate</h2>
      <p className="muted">
        It learns from imported labels and from the points that people checked: this project has{" "}
        {cases.labelled ?? 0} labelled and {cases.signed ?? 0} signed cases. Nothing changes for reviewers
        until you activate it.
      </p>
      <GateShortfall slug={slug} />
      <TrainingForm key={active?.id} slug={slug} active={active} isBusy={isUnfinished(job)} />
      {job && job.state !== "succeeded" && <TrainingProgress key={job.id} slug={slug} job={job} />}
      <TrainingRule slug={slug} />
    </section>
  );
}

function TrainingProgress({ slug, job }: { slug: string; job: Job }) {
  const isRunning = isUnfinished(job);
  const { training_id } = job;
  const training = useQuery({
    queryKey: ["training", training_id],
    queryFn: training_id
      ? () => api.get("/api/v1/trainings/{training_id}", { params: { path: { training_id } } })
      : skipToken,
    refetchInterval: isRunning && 2000,
  }).data;
  const toggle = useProjectMutation(slug, () => (isRunning ? cancelJob(job.id) : retryJob(job.id)));

  return (
    <div className="stack">
      <JobProgress job={job} what={job.kind === "train" ? "training" : "recalibration"} />
      {(isRunning || job.can_retry) && (
        <div className="row">
          <Button mutation={toggle}>{isRunning ? "Stop" : "Resume"}</Button>
          <span className="hint">
            {training?.seconds_left != null && `About ${formatDuration(training.seconds_left)} left. `}
            {isRunning
              ? "It goes on if you leave this page. If you stop it, what it has learned is kept."
              : "It resumes with the labels that it began with; a new one takes today’s."}
          </span>
        </div>
      )}
      <ErrorNotice error={toggle.error} />
      {training && <LossCurves curves={training.curves} />}
    </div>
  );
}
