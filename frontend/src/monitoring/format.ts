import type { Schemas } from "../api/types";

export type Share = Schemas["Share"];

/** Small shares need more digits than large ones. An interval's lower end can be as small as 1e-30. */
export function formatShare(share: number): string {
  if (share > 0 && share < 0.0001) return "under 0.01%";
  return `${Number((100 * share).toPrecision(share < 0.1 ? 2 : 3))}%`;
}

export const formatSeconds = (value: number) => `${Number(value.toFixed(value < 10 ? 2 : 0))} s`;

export const formatCount = (value: number) => Math.round(value).toLocaleString();

export const formatInterval = (share: Share | null, format = formatShare) =>
  share ? `${format(share.value)} (${format(share.low)} to ${format(share.high)})` : "–";

export const scannerName = (scanner: string | null) =>
  scanner === null ? "All scanners" : scanner || "Unnamed scanner";
