import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap } from "../api/client";
import type { Format } from "../api/types";
import { Button, Checkbox, Form, labelsOf, Notice, Select, TextField, toSentence } from "../ui";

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

type ExportQuery = { format: Format; pseudonymise: boolean; drop_bins: number };

export function ExportCard({ slug }: { slug: string }) {
  const [format, setFormat] = useState<Format>("csv");
  const [pseudonymise, setPseudonymise] = useState(false);
  const [dropped, setDropped] = useState("0");
  const query = { format, pseudonymise, drop_bins: Number(dropped) };
  const exporting = useMutation({ mutationFn: (query: ExportQuery) => download(slug, query) });
  const result = JSON.stringify(exporting.variables) === JSON.stringify(query) ? exporting.data : undefined;
  return (
    <Form className="card stack" aria-label="Export" onSubmit={() => exporting.mutateAsync(query)}>
      <h2>Export</h2>
      <p className="muted">Imported labels, signed reviews, and the model’s points for the rest.</p>
      <Select
        label="Format"
        hint={`Points that no person has checked ${FORMATS[format].unchecked}.`}
        options={labelsOf(FORMATS)}
        value={format}
        onChange={setFormat}
      />
      <TextField
        label="Quality filter: the least certain bins to drop, of 50"
        hint="A case is left out if one of its unchecked points is in a dropped bin. 0 keeps all."
        name="drop_bins"
        type="number"
        min={0}
        max={49}
        isRequired
        value={dropped}
        onChange={setDropped}
      />
      <Checkbox isSelected={pseudonymise} onChange={setPseudonymise}>
        Pseudonymise: number the images, patients and raters
      </Checkbox>
      <div className="row">
        <Button type="submit" className="primary">
          Export
        </Button>
        <span role="status" className="muted">
          {exporting.isPending ? "Exporting…" : result && `Exported as ${result.name}`}
        </span>
      </div>
      {result?.warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          {toSentence(warning)}
        </Notice>
      ))}
    </Form>
  );
}

/** Saves the export as a file. A plain link could show neither an error nor the warnings. */
async function download(slug: string, query: ExportQuery) {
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
