import type { Release } from "../api/types";
import { pluralise } from "../ui";
import type { Verdict } from "./types";

const FEW_IMAGES = 30;

export const passes = (verdict: Verdict | undefined) => verdict === "better" || verdict === "no worse";

/** The release's comparison, unless it was made against another baseline than today's. */
export function currentResult({ comparison, state }: Release, baseline: Release | undefined) {
  const isCurrent = state === "active" || comparison?.baseline_id === (baseline?.id ?? null);
  return isCurrent ? comparison?.result : undefined;
}

/** Why the figures cannot carry a decision, where the gate does not say so itself. */
export function caveat(release: Release, baseline: Release | undefined): string | undefined {
  const result = currentResult(release, baseline);
  if (!result) {
    return baseline
      ? `It has not been compared with release ${baseline.number}, which is active now.`
      : "It has not been tested on held-out images.";
  }
  if (result.images === 0)
    return "There are no held-out images to test it on. They come from imported labels and blind reads.";
  if (result.images < FEW_IMAGES && !(baseline && result.gate))
    return `Only ${pluralise(result.images, "held-out image")}: the figures are rough.`;
  return undefined;
}
