import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { unwrap, api, isClientError } from "../api/client";
import type { LabelChanges } from "../api/types";
import { projectKey } from "../api/projects";
import { ErrorNotice, Notice, pluralise } from "../ui";
import { importQuery } from "./queries";
import { inWords } from "./wording";

const COUNTS = {
  images: "Images named",
  added: "Points to add",
  replaced: "Points that replace a rater’s earlier ones",
  unchanged: "Points stored before",
  unchecked: "Unchecked points to leave out",
  spacings: "Images that get a new spacing",
  patients: "Images that get a new patient",
  leaving_worklist: "Cases that leave the worklist",
  to_sign_again: "Signed cases that must be signed again",
} as const;

export function ImportCard({ slug }: { slug: string }) {
  const queries = useQueryClient();
  const preview = useMutation({
    mutationFn: async (chosen: File) => {
      // A copy, so that what is imported is what was previewed, whatever becomes of the file.
      const file = new File([await chosen.arrayBuffer()], chosen.name);
      return { file, plan: await send(slug, file, true) };
    },
  });
  const storing = useMutation({
    mutationFn: (file: File) => send(slug, file, false),
    onSuccess: () => {
      preview.reset();
      return queries.invalidateQueries({ queryKey: projectKey(slug) });
    },
  });
  const started = useQuery(importQuery(slug, storing.data?.id));
  const error = preview.error ?? storing.error;
  const { file, plan } = preview.data ?? {};

  function start(chosen?: File) {
    storing.reset();
    if (chosen) preview.mutate(chosen);
    else preview.reset();
  }

  return (
    <section className="card stack" aria-label="Import">
      <h2>Import</h2>
      <p className="muted">
        For images that this project already has. You see what a file would change before anything is stored.
      </p>
      <label className="field">
        File of labels
        <input
          type="file"
          disabled={storing.isPending}
          onChange={({ target }) => {
            start(target.files?.[0]);
            target.value = ""; // or choosing the same file, once mended, would do nothing
          }}
        />
      </label>
      <p className="hint">
        CSV, ISBI, COCO, CVAT, Label Studio, 3D Slicer or MediMarker, up to 100&nbsp;MB. For a folder, choose
        a zip of it.
      </p>
      <div role="status" className="stack">
        {preview.isPending && <p className="muted">Reading {preview.variables.name}…</p>}
        {file && plan && <Preview name={file.name} plan={plan} />}
        {storing.data?.id === null && <Notice>All of this had been stored already.</Notice>}
        {started.data?.state === "importing" && (
          <Notice>The import has begun. It goes on if you leave this page.</Notice>
        )}
        {storing.data && started.data?.state === "imported" && (
          <Notice>Imported {changesIn(storing.data)}.</Notice>
        )}
      </div>
      {error && isClientError(error) ? (
        <Notice tone="error">{`Nothing was stored.\n${error.message}`}</Notice>
      ) : (
        <ErrorNotice error={error} />
      )}
      {file && plan && (
        <div className="row">
          <button
            className="primary"
            disabled={!changesIn(plan) || storing.isPending}
            onClick={() => storing.mutate(file)}
          >
            Import {changesIn(plan) || pluralise(0, "point")}
          </button>
          <button disabled={storing.isPending} onClick={() => start()}>
            Cancel
          </button>
        </div>
      )}
    </section>
  );
}

function Preview({ name, plan }: { name: string; plan: LabelChanges }) {
  const counts = (Object.keys(COUNTS) as (keyof typeof COUNTS)[]).filter((key) => plan[key]);
  return (
    <>
      <table>
        <caption>What {name} would do</caption>
        <tbody>
          {counts.map((key) => (
            <tr key={key}>
              <th scope="row">{COUNTS[key]}</th>
              <td>{plan[key]}</td>
            </tr>
          ))}
          <tr>
            <th scope="row">Raters</th>
            <td>{plan.raters.join(", ") || "none named"}</td>
          </tr>
        </tbody>
      </table>
      {plan.warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          {warning}
        </Notice>
      ))}
      {!changesIn(plan) && <Notice>The file holds nothing new from a person.</Notice>}
    </>
  );
}

const changesIn = ({ added, replaced, spacings, patients }: LabelChanges) =>
  inWords({ point: added + replaced, spacing: spacings, patient: patients });

function send(slug: string, file: File, dry_run: boolean) {
  const form = new FormData();
  form.append("file", file);
  return unwrap(
    api.POST("/api/v1/projects/{slug}/labels", {
      params: { path: { slug }, query: { dry_run, background: true } },
      body: {},
      bodySerializer: () => form,
    }),
  );
}
