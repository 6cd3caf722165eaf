import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { unwrap, api } from "../api/client";
import type { Import } from "../api/types";
import { useProjectAction } from "../models/useProjectAction";
import {
  ErrorNotice,
  formatDateTime,
  FormDialog,
  Loading,
  Pager,
  pluralise,
  toSentence,
  usePaging,
} from "../ui";
import { importsQuery, isUnderWay } from "./queries";
import { inWords } from "./wording";

export function Imports({ slug }: { slug: string }) {
  const paging = usePaging({ slug });
  const page = useQuery(importsQuery(slug, paging.query));
  if (!page.data) return <Loading query={page} what="The imports" />;
  if (page.data.items.length === 0) return null;
  return (
    <section className="stack" aria-label="History">
      <h2>Imports so far</h2>
      <table>
        <tbody>
          {page.data.items.map((each) => (
            <Row key={each.id} slug={slug} record={each} />
          ))}
        </tbody>
      </table>
      <Pager paging={paging} page={page} />
    </section>
  );
}

function Row({ slug, record }: { slug: string; record: Import }) {
  const [isAsking, setAsking] = useState(false);
  const undo = useProjectAction(slug, () =>
    unwrap(api.POST("/api/v1/imports/{import_id}/undoing", { params: { path: { import_id: record.id } } })),
  );
  const resume = useProjectAction(slug, () =>
    unwrap(api.POST("/api/v1/jobs/{job_id}/retry", { params: { path: { job_id: record.job.id } } })),
  );
  const what = inWords({ point: record.points, spacing: record.spacings });
  return (
    <tr>
      <th scope="row">
        {formatDateTime(record.created_at)}
        <div className="muted">by {record.by}</div>
      </th>
      <td>
        {what || "Patients"} for {pluralise(record.images, "image")}
        {record.raters.length > 0 && <div className="muted">Placed by {record.raters.join(", ")}</div>}
      </td>
      <td>
        <State record={record} />
        <ErrorNotice error={resume.error} />
      </td>
      <td className="actions">
        {record.job.can_retry && (
          <button disabled={resume.isPending} onClick={() => resume.mutate()}>
            Resume
          </button>
        )}{" "}
        {what && !record.undone_by && <button onClick={() => setAsking(true)}>Undo…</button>}
        {isAsking && (
          <FormDialog
            title={`Undo the import of ${formatDateTime(record.created_at)}?`}
            submit="Undo it"
            onSubmit={() => undo.mutateAsync()}
            onClose={() => setAsking(false)}
          >
            <p>
              This takes back {what}. Whatever the import replaced counts again, and cases that lack a point
              return to the worklist.
            </p>
            <p>Images, their patients, signatures and trained models stay as they are.</p>
            {record.spacings > 0 && <p>A signed case whose spacing changes must be signed again.</p>}
          </FormDialog>
        )}
      </td>
    </tr>
  );
}

function State({ record }: { record: Import }) {
  const { state, job, progress, undone_by } = record;
  const percent = `${Math.floor(100 * progress)}%`;
  if (isUnderWay(record)) {
    const doing = state === "undoing" ? "Undoing" : "Importing";
    return (
      <>
        <div>{job.state === "queued" && !progress ? "Waiting for a worker" : `${doing}, ${percent}`}</div>
        <progress aria-label={doing} value={progress} />
      </>
    );
  }
  if (state === "stopped") {
    return (
      <span className="bad">
        {undone_by ? "Undoing stopped" : "Stopped"} at {percent}. {job.error && toSentence(job.error)}
      </span>
    );
  }
  return state === "undone" ? <span className="muted">Undone by {undone_by}</span> : "Imported";
}
