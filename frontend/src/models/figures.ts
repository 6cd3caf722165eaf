import type { Figures } from "../api/types";

type Value = number | null | undefined;

export const millimetres = (value: Value) => (value == null ? "–" : `${value.toFixed(2)} mm`);

export const percent = (share: Value) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);

export const HEADLINES: Record<string, (figures: Figures) => string> = {
  "Mean error": ({ mean_error }) => millimetres(mean_error),
  "Within 2 mm": ({ within }) => percent(within["2"]),
  "Within 4 mm": ({ within }) => percent(within["4"]),
  "Points flagged": ({ flagged }) => percent(flagged),
  "Errors over 4 mm that were flagged": ({ gross_errors, gross_errors_flagged }) =>
    `${gross_errors_flagged} of ${gross_errors}`,
  "Inside the 90% region": ({ coverage }) => percent(coverage),
};

export function duration(seconds: number) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
