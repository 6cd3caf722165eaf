import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { client, unwrap } from "../api/client";
import type { Format } from "../api/types";
import { useApiQuery } from "../api/useApiQuery";
import { Button, Checkbox, ErrorNotice, Form, Select, TextField, toSentence, Warnings } from "../ui";

type ExportQuery = { format: Format; pseudonymise: boolean; drop_bins: number };

export function ExportCard({ slug }: { slug: string }) {
  const formats = useApiQuery("/api/v1/label-formats", {}, { staleTime: Infinity });
  const [format, setFormat] = useState<Format>("csv");
  const [pseudonymise, setPseudonymise] = useState(false);
  const [dropped, setDropped] = useState("0");
  const chosen = formats.data?.items.find(({ name }) => name === format);
  const query = { format, pseudonymise, drop_bins: Number(dropped) };
  const exporting = useMutation({ mutationFn: (query: ExportQuery) => download(slug, query) });
  const result = JSON.stringify(exporting.variables) === JSON.stringify(query) ? exporting.data : undefined;
  return (
    <Form className="card stack" aria-label="Export" onSubmit={() => exporting.mutateAsync(query)}>
      <h2>Export</h2>
      <p className="muted">Imported labels, signed reviews, and the model’s points for the rest.</p>
      <ErrorNotice error={formats.error} />
      <Select
        label="Format"
        hint={chosen && `Points that no person has checked ${chosen.unchecked}.`}
        options={formats.data?.items.map(({ name, title }) => [name, title] as const) ?? []}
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
      {result && <Warnings texts={result.warnings.map(toSentence)} />}
    </Form>
  );
}

/** Saves the export as a file. A plain link could show neither an error nor the warnings. */
async function download(slug: string, query: ExportQuery) {
  const request = client.GET("/api/v1/projects/{slug}/export", {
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
