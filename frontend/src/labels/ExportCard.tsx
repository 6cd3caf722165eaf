import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { unwrap, api } from "../api/client";
import type { Format } from "../api/types";
import { ErrorNotice, Notice, toSentence } from "../ui";

const IN_A_COLUMN = "have the status “unchecked”";
const IN_SLICER = "are described as “unchecked”, and drawn in another colour";

/** `unchecked` says what becomes of the points that no person has checked. */
const FORMATS: Record<Format, { label: string; unchecked: string }> = {
  csv: { label: "CSV, a row for each point", unchecked: IN_A_COLUMN },
  "csv-wide": { label: "CSV, a row for each image", unchecked: IN_A_COLUMN },
  isbi: { label: "ISBI 2015 text files", unchecked: "are left out, as is every set of points with a gap" },
  coco: { label: "COCO keypoints", unchecked: "are flagged as not labelled" },
  cvat: { label: "CVAT for images", unchecked: "have the source “auto” and the status “unchecked”" },
  "label-studio": { label: "Label Studio", unchecked: "become predictions" },
  slicer: { label: "3D Slicer markups, LPS", unchecked: IN_SLICER },
  "slicer-ras": { label: "3D Slicer markups, RAS", unchecked: IN_SLICER },
};

export function ExportCard({ slug }: { slug: string }) {
  const [format, setFormat] = useState<Format>("csv");
  const [pseudonymise, setPseudonymise] = useState(false);
  const [dropped, setDropped] = useState("0");
  const saving = useMutation({
    mutationFn: () => download(slug, { format, pseudonymise, drop_bins: Number(dropped) }),
  });
  return (
    <form
      className="card stack"
      aria-label="Export"
      onChange={saving.reset}
      onSubmit={(event) => {
        event.preventDefault();
        saving.mutate();
      }}
    >
      <h2>Export</h2>
      <p className="muted">Imported labels, signed reviews, and the model’s points for the rest.</p>
      <label className="field">
        Format
        <select value={format} onChange={(event) => setFormat(event.target.value as Format)}>
          {Object.entries(FORMATS).map(([value, { label }]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </label>
      <p className="hint">Points that no person has checked {FORMATS[format].unchecked}.</p>
      <label className="field">
        Quality filter: the least certain bins to drop, of 50
        <input
          type="number"
          min="0"
          max="49"
          required
          value={dropped}
          onChange={(event) => setDropped(event.target.value)}
        />
      </label>
      <p className="hint">
        A case is left out if one of its unchecked points is in a dropped bin. 0 keeps all.
      </p>
      <label className="choice">
        <input
          type="checkbox"
          checked={pseudonymise}
          onChange={(event) => setPseudonymise(event.target.checked)}
        />
        Pseudonymise: number the images, patients and raters
      </label>
      <div className="row">
        <button className="primary" disabled={saving.isPending}>
          Export
        </button>
        <span role="status" className="muted">
          {saving.isPending ? "Exporting…" : saving.data && `Exported as ${saving.data.name}`}
        </span>
      </div>
      {saving.data?.warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          {toSentence(warning)}
        </Notice>
      ))}
      <ErrorNotice error={saving.error} />
    </form>
  );
}

/** Not a plain link, which could show neither a refusal nor what was left out. */
async function download(slug: string, query: { format: Format; pseudonymise: boolean; drop_bins: number }) {
  const request = api.GET("/api/v1/projects/{slug}/export", {
    params: { path: { slug }, query },
    parseAs: "blob",
  });
  const href = URL.createObjectURL(await unwrap(request));
  const { headers } = (await request).response;
  const name = /filename="(.+)"/.exec(headers.get("Content-Disposition") ?? "")?.[1] ?? slug;
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
  return { name, warnings: JSON.parse(headers.get("Trigpoint-Warnings") ?? "[]") as string[] };
}
