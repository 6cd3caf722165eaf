import type { Case } from "../api/types";
import { Notice } from "../ui";

/** Why the values of a case cannot be taken as they stand, and what a reviewer can do about it. */
export function ScaleNotices({ record, canCalibrate }: { record: Case; canCalibrate: boolean }) {
  const advice = canCalibrate ? " If the image shows a ruler, use Calibrate." : "";
  return (
    <>
      {record.landmarks.some(
        ({ reason, status }) => reason === "unfamiliar image" && status === "unchecked",
      ) && (
        <Notice tone="warning">
          This image is unlike those that the model learned from. Reject it if it is the wrong kind of image.
        </Notice>
      )}
      {canCalibrate && !record.spacing_mm && <Notice tone="warning">The spacing is unknown.{advice}</Notice>}
      {record.scale_warning && (
        <Notice tone="warning">
          {record.scale_warning}
          {advice}
        </Notice>
      )}
      {canCalibrate && record.length_caveat === "magnified" && (
        <Notice>Lengths are measured at the detector, so they are magnified.{advice}</Notice>
      )}
    </>
  );
}
