import { useRef } from "react";
import { Link } from "react-router";
import type { UploadedFile } from "../api/types";
import { counted, sentence } from "../ui/wording";
import type { Uploads } from "./useUploads";

const RESULTS: Record<UploadedFile["result"], { label: string; tone: string }> = {
  stored: { label: "Stored", tone: "good" },
  already_stored: { label: "Already stored", tone: "muted" },
  refused: { label: "Not stored", tone: "bad" },
};

export function UploadControls({ uploads }: { uploads: Uploads }) {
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
          value={uploads.spacing}
          onChange={(event) => uploads.setSpacing(event.target.value)}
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
          uploads.add([...(target.files ?? [])]);
          // Or choosing the same file again would not count as a change.
          target.value = "";
        }}
      />
    </form>
  );
}

export function UploadResults({ uploads: { results, waiting, progress, dismiss } }: { uploads: Uploads }) {
  if (results.length + waiting === 0) return null;
  const stored = results.filter(({ result }) => result !== "refused").length;
  return (
    <section className="card stack uploads" aria-label="Uploads">
      <div className="row spread">
        <h2 aria-live="polite">
          {waiting > 0
            ? `Uploading: ${counted(waiting, "file")} to go`
            : `${stored} of ${counted(results.length, "file")} stored`}
        </h2>
        {waiting === 0 && (
          <button className="quiet" onClick={dismiss}>
            Dismiss
          </button>
        )}
      </div>
      {waiting > 0 && <progress aria-label="Progress of the upload" value={progress} />}
      <ul tabIndex={0}>
        {results.map(({ name, result, reason, case_ids: [first] }, index) => (
          <li key={index}>
            <span className={RESULTS[result].tone}>{RESULTS[result].label}</span>
            {first === undefined ? <span>{name}</span> : <Link to={`/cases/${first}`}>{name}</Link>}
            <span className="muted">{reason && sentence(reason)}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}
