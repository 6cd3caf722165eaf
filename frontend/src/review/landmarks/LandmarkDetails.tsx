import type { PropsWithChildren } from "react";
import { statusOf, typicalError, whyFlagged } from "./explanations";
import { lookOf } from "./Glyph";
import type { Mark } from "./marks";

export function LandmarkDetails({
  mark,
  bins,
  children,
}: PropsWithChildren<{ mark: Mark; bins: number | null }>) {
  return (
    <>
      <div className="row spread">
        <h2>{mark.title}</h2>
        <span className="status" data-look={lookOf(mark)}>
          {statusOf(mark)}
        </span>
      </div>
      <p>{mark.definition}</p>
      {mark.reason && <p className="flag">Flagged. {whyFlagged(mark)}</p>}
      {mark.flagged && children}
      {mark.predicted && !mark.flagged && (
        <p className="muted">Not flagged, which does not prove it right.</p>
      )}
      {mark.bin && (
        <p className="hint">
          Bin{" "}
          <b>
            {mark.bin} of {bins}
          </b>{" "}
          (1 is surest).{" "}
          {mark.typical_error_mm && (
            <>
              Typical error <b>{typicalError(mark.typical_error_mm)}</b>, as a mean for the bin.
            </>
          )}
        </p>
      )}
    </>
  );
}
