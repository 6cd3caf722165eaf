import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { unwrap, api } from "../api/client";
import type { Job, Project } from "../api/types";
import { isUnderWay } from "../models/queries";
import { useProjectAction } from "../models/useProjectAction";
import { projectKey } from "../api/projects";
import {
  EmptyState,
  ErrorNotice,
  formatDateTime,
  FormDialog,
  Loading,
  Pager,
  toSentence,
  usePaging,
} from "../ui";

const STATES: Record<Job["state"], string> = {
  queued: "muted",
  running: "",
  succeeded: "good",
  failed: "bad",
};
const KINDS: Record<Job["kind"], string> = {
  predict: "Prediction",
  refresh: "Update of open cases",
  import: "Import of labels",
  train: "Training",
  recalibrate: "Recalibration",
  compare: "Comparison",
  vet: "Check of an upload",
  choose: "Choice of a first handful",
  reread: "Check of stored images",
  report: "DICOM report",
  deliver: "Delivery",
  withdraw: "Withdrawal of a result",
  erase: "Erasure of a patient",
  former_patients: "Search for earlier names",
};
const ONCE_STOPPED: Partial<Record<Job["kind"], string>> = {
  train: "Trying it again resumes from its last checkpoint.",
  import: "What it has stored so far stays. The page Labels can undo that.",
};

export function JobsPage({ project: { slug } }: { project: Project }) {
  const [state, setState] = useState<Job["state"] | "">("");
  const paging = usePaging({ state });
  const query = { state: state || undefined, ...paging.query };
  const page = useQuery({
    queryKey: [...projectKey(slug), "jobs", query],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{slug}/jobs", { params: { path: { slug }, query } })),
    placeholderData: keepPreviousData,
    refetchInterval: 2000,
  });
  return (
    <div className="page">
      <title>{`Jobs · ${slug} · Trigpoint`}</title>
      <div className="row spread">
        <h1>Jobs</h1>
        <select
          aria-label="State"
          value={state}
          onChange={(event) => setState(event.target.value as Job["state"])}
        >
          <option value="">Every state</option>
          {Object.keys(STATES).map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      </div>
      {!page.data && <Loading query={page} what="The jobs" />}
      {page.data?.items.length === 0 && (
        <EmptyState title={`No ${state} jobs`}>
          A job starts when an image arrives for an active release, or when you{" "}
          <Link to={`/projects/${slug}/models`}>train a model</Link>.
        </EmptyState>
      )}
      {!!page.data?.items.length && (
        <table>
          <tbody>
            {page.data.items.map((job) => (
              <Row key={job.id} slug={slug} job={job} />
            ))}
          </tbody>
        </table>
      )}
      <Pager paging={paging} page={page} />
    </div>
  );
}

function Row({ slug, job }: { slug: string; job: Job }) {
  const [isAsking, setAsking] = useState(false);
  const params = { path: { job_id: job.id } };
  const retry = useProjectAction(slug, () => unwrap(api.POST("/api/v1/jobs/{job_id}/retry", { params })));
  const cancel = useProjectAction(slug, () =>
    unwrap(api.POST("/api/v1/jobs/{job_id}/cancellation", { params })),
  );
  return (
    <tr>
      <th scope="row" className="date">
        <span className="muted">{job.id}</span> {KINDS[job.kind]}{" "}
        {job.case_id && <Link to={`/cases/${job.case_id}`}>of case {job.case_id}</Link>}
      </th>
      <td className={`date ${STATES[job.state]}`}>
        {job.state} {job.state === "running" && `${Math.floor(100 * job.progress)}%`}
      </td>
      <td className="muted">
        {job.error ? toSentence(job.error) : job.stage} {job.attempts > 1 && `Attempt ${job.attempts}.`}
        <ErrorNotice error={retry.error} />
      </td>
      <td className="muted date">{formatDateTime(job.created_at)}</td>
      <td className="actions">
        {isUnderWay(job) && <button onClick={() => setAsking(true)}>Stop…</button>}
        {job.can_retry && (
          <button disabled={retry.isPending} onClick={() => retry.mutate()}>
            Try again
          </button>
        )}
        {isAsking && (
          <FormDialog
            title={`Stop job ${job.id}?`}
            submit="Stop it"
            onSubmit={() => cancel.mutateAsync()}
            onClose={() => setAsking(false)}
          >
            <p>
              {ONCE_STOPPED[job.kind] ??
                "What it has done so far is dropped. It can be tried again from the start."}
            </p>
          </FormDialog>
        )}
      </td>
    </tr>
  );
}
