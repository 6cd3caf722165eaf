import type { Release } from "../api/types";
import { counted } from "../ui/wording";

const FEW_IMAGES = 30;

/** The release's comparison, unless it was made against another baseline than today's. */
export function currentResult({ comparison, state }: Release, baseline: Release | undefined) {
  const isCurrent = state === "active" || comparison?.baseline_id === (baseline?.id ?? null);
  return isCurrent ? comparison?.result : undefined;
}

/** Why the figures cannot carry a decision, if they cannot. */
export function caveat(release: Release, baseline: Release | undefined): string | undefined {
  const images = currentResult(release, baseline)?.images;
  if (images === undefined) {
    return baseline
      ? `It has not been compared with release ${baseline.number}, which is active now.`
      : "It has not been tested on held-out images.";
  }
  if (images === 0)
    return "There are no held-out images to test it on. They come from imported labels, so import more.";
  if (images < FEW_IMAGES)
    return `Only ${counted(images, "held-out image")}: the figures are rough, and small differences may be chance.`;
  return undefined;
}
