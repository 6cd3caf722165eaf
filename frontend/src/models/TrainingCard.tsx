import { useState } from "react";
import { answer, api } from "../api/client";
import type { Job, Project, Training } from "../api/types";
import { ErrorNotice } from "../ui/Notice";
import { JobProgress } from "./JobProgress";
import { isUnderWay } from "./queries";
import { useProjectAction } from "./useProjectAction";

type Preset = NonNullable<Training["preset"]>;

const PRESETS: Record<Preset, string> = {
  quick: "Quick: a small ensemble, for a CPU",
  standard: "Standard: the full ensemble",
  best: "Best: larger images, for a GPU",
};

export function TrainingCard({
  project,
  job,
  lostContact,
}: {
  project: Project;
  job: Job | null | undefined;
  lostContact: Error | null;
}) {
  const { slug, cases } = project;
  const [choice, setChoice] = useState<Preset | "">(project.active_release === null ? "quick" : "");
  const start = useProjectAction(slug, () =>
    answer(
      api.POST("/api/v1/projects/{slug}/trainings", {
        params: { path: { slug } },
        body: { preset: choice || null },
      }),
    ),
  );

  return (
    <section className="card stack" aria-label="Training">
      <h2>Train a candidate</h2>
      <p className="muted">
        It learns from imported labels and from the points that people checked: this project has{" "}
        {cases.labelled ?? 0} labelled and {cases.signed ?? 0} signed cases. Nothing changes for reviewers
        until you activate it.
      </p>
      <div className="row">
        <select
          aria-label="Settings"
          value={choice}
          onChange={(event) => setChoice(event.target.value as Preset | "")}
        >
          {project.active_release !== null && <option value="">Same settings as the active release</option>}
          {Object.entries(PRESETS).map(([preset, label]) => (
            <option key={preset} value={preset}>
              {label}
            </option>
          ))}
        </select>
        <button
          className="primary"
          disabled={start.isPending || isUnderWay(job)}
          onClick={() => start.mutate()}
        >
          Start training
        </button>
      </div>
      <ErrorNotice error={start.error ?? lostContact} />
      {job && <JobProgress job={job} what="training" />}
    </section>
  );
}
