import { useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent } from "react";
import { unwrap, api } from "../api/client";
import type { Job } from "../api/types";
import { Notice, toSentence } from "../ui";
import type { StartedErasure } from "./ErasureDialog";
import { LeftBehind } from "./LeftBehind";
import { nameOf } from "./patientWording";

/** It says "erased" only once the job has ended. */
export function ErasureProgress({
  erasure,
  onFinished,
}: {
  erasure: StartedErasure;
  onFinished: () => void;
}) {
  const params = { path: { job_id: erasure.job } };
  const job = useQuery({
    queryKey: ["erasure", "job", erasure.job],
    queryFn: () => unwrap(api.GET("/api/v1/jobs/{job_id}", { params })),
    refetchInterval: ({ state }) => (state.data?.finished_at ? false : 500),
  }).data;
  const isFinished = job?.state === "succeeded";
  const finish = useEffectEvent(onFinished);
  useEffect(() => {
    if (isFinished) finish();
  }, [isFinished]);

  return (
    <Notice tone={job?.error ? "warning" : undefined}>
      <div className="stack" role="status">
        <strong>
          {nameOf(erasure)} is {isFinished ? "erased" : "not yet erased"} from {erasure.project}.
        </strong>
        {job && !isFinished && <p>{howFar(job)}</p>}
        <LeftBehind erasure={erasure} />
      </div>
    </Notice>
  );
}

export function howFar({ state, error, stage, progress }: Job): string {
  if (state === "failed") return `The erasure failed. ${toSentence(error ?? "")} Try it again under Jobs.`;
  if (state === "running") return `${stage ?? "Starting"}: ${Math.round(progress * 100)}%.`;
  return error
    ? `${toSentence(error)} The erasure then goes on by itself.`
    : "It waits for its turn at a worker.";
}
