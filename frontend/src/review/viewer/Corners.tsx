import type { Case } from "../../api/types";
import { roundLength } from "./projection";
import type { Viewport } from "./useViewport";

const percent = (share: number) => `${Math.round(100 * share)}%`;
const LONGEST_BAR = 160;

/** What a radiology viewer writes in the corners of the image. */
export function Corners({ record, viewport }: { record: Case; viewport: Viewport }) {
  const { projection, shading, frame, frameCount } = viewport;
  const pixel = record.spacing_mm?.x ?? 1;
  const length = roundLength((LONGEST_BAR / projection.scale.x) * pixel);
  return (
    <>
      <p
        className="corner scale-bar"
        role="img"
        aria-label={`Scale bar of ${length} ${record.spacing_mm ? "mm" : "pixels"}`}
      >
        <span style={{ width: (length / pixel) * projection.scale.x }} />
        {length} {record.spacing_mm ? "mm" : "px"}
      </p>
      <p className="corner readout">
        {frameCount > 1 && (
          <span>
            Frame {frame} of {frameCount}
          </span>
        )}
        <span>Zoom {percent(projection.scale.x * devicePixelRatio)}</span>
        <span>
          W {percent(shading.width)} L {percent(shading.centre)}
          {shading.isInverted && " inverted"}
        </span>
      </p>
    </>
  );
}
