import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { Link, useMatch } from "react-router";
import { projectQuery } from "../api/projects";
import { pluralise, toSentence } from "../ui";
import { isStored, type Outcome } from "./UploadQueue";
import { useUploadQueue, useUploads } from "./UploadSession";

const RESULTS: Record<Outcome["result"], { label: string; tone: string }> = {
  stored: { label: "Stored", tone: "good" },
  already_stored: { label: "Already stored", tone: "muted" },
  refused: { label: "Not stored", tone: "bad" },
  not_sent: { label: "Not sent", tone: "bad" },
};

interface Props {
  spacing: string;
  onSpacing: (spacing: string) => void;
  onFiles: (files: File[]) => void;
}

export function UploadControls({ spacing, onSpacing, onFiles }: Props) {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <form
      className="row upload"
      onSubmit={(event) => {
        event.preventDefault();
        picker.current?.click();
      }}
    >
      <label className="row hint">
        Spacing in mm, for files that state none
        <input
          type="number"
          min="0.001"
          max="100"
          step="any"
          placeholder="optional"
          value={spacing}
          onChange={(event) => onSpacing(event.target.value)}
        />
      </label>
      <button title="DICOM, PNG, JPEG, BMP or TIFF, or a zip file of them. You can also drop files on this page.">
        Upload images…
      </button>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          onFiles([...(target.files ?? [])]);
          // Or choosing the same file again would not count as a change.
          target.value = "";
        }}
      />
    </form>
  );
}

/** For the top of every other page: how far the upload is, or that it left files out. */
export function UploadStatus() {
  const { outcomes, waiting } = useUploads();
  const failed = outcomes.filter((each) => !isStored(each));
  const slug = (waiting[0] ?? failed[0])?.slug;
  const isOnWorklist = useMatch("/projects/:slug")?.params.slug === slug;
  if (!slug || isOnWorklist) return null;
  return (
    <Link to={`/projects/${slug}`} className={waiting.length > 0 ? "flag" : "bad"}>
      {waiting.length > 0
        ? `Uploading: ${pluralise(waiting.length, "file")} to go`
        : `${pluralise(failed.length, "file")} not uploaded`}
    </Link>
  );
}

export function UploadResults({ slug }: { slug: string }) {
  const queries = useQueryClient();
  const queue = useUploadQueue();
  const uploads = useUploads();
  const results = uploads.outcomes.filter((each) => each.slug === slug);
  const waiting = uploads.waiting.filter((each) => each.slug === slug).length;
  useEffect(() => {
    if (results.length > 0) void queries.invalidateQueries(projectQuery(slug), { cancelRefetch: false });
  }, [results.length, queries, slug]);

  if (results.length + waiting === 0) return null;
  const stored = results.filter(isStored).length;
  return (
    <section className="card stack uploads" aria-label="Uploads">
      <div className="row spread">
        <h2 aria-live="polite">
          {waiting > 0
            ? `Uploading: ${pluralise(waiting, "file")} to go`
            : `${stored} of ${pluralise(results.length, "file")} stored`}
        </h2>
        {waiting === 0 && (
          <button className="quiet" onClick={() => queue.dismiss(slug)}>
            Dismiss
          </button>
        )}
      </div>
      {waiting > 0 && <progress aria-label="Progress of the upload" value={uploads.progress} />}
      {results.some(({ result }) => result === "not_sent") && (
        <p className="flag">
          The page was closed during the upload. Choose the files again: none is stored twice.
        </p>
      )}
      <ul tabIndex={0}>
        {results.map(({ name, result, reason, case_ids: [first] }, index) => (
          <li key={index}>
            <span className={RESULTS[result].tone}>{RESULTS[result].label}</span>
            {first === undefined ? <span>{name}</span> : <Link to={`/cases/${first}`}>{name}</Link>}
            <span className="muted">{reason && toSentence(reason)}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}
