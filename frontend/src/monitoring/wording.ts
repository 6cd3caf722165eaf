import type { Share } from "./types";

/** Small shares need more digits than large ones. An interval's lower end can be as small as 1e-30. */
export function percent(share: number): string {
  if (share > 0 && share < 0.0001) return "under 0.01%";
  return `${Number((100 * share).toPrecision(share < 0.1 ? 2 : 3))}%`;
}
export const millimetres = (value: number) => `${value.toFixed(2)} mm`;
export const seconds = (value: number) => `${Number(value.toFixed(value < 10 ? 2 : 0))} s`;
export const count = (value: number) => Math.round(value).toLocaleString();

export const orDash = (value: number | null, format: (value: number) => string) =>
  value === null ? "–" : format(value);

export const withInterval = (share: Share | null, format = percent) =>
  share ? `${format(share.value)} (${format(share.low)} to ${format(share.high)})` : "–";

export const scannerName = (scanner: string | null) =>
  scanner === null ? "All scanners" : scanner || "Unnamed scanner";
