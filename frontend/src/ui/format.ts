/** Turns a message of the server, which is a clause, into a sentence. */
export function toSentence(clause: string): string {
  return clause.charAt(0).toUpperCase() + clause.slice(1) + (/[.!?]$/.test(clause) ? "" : ".");
}

export const pluralise = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const formatDateTime = (iso: string) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const formatMm = (value?: number | null) => (value == null ? "–" : `${value.toFixed(2)} mm`);

export const formatPercent = (share?: number | null) =>
  share == null ? "–" : `${(100 * share).toFixed(1)}%`;

/** Rounds down, so that nothing unfinished shows 100%. */
export const formatProgress = (share: number) => `${Math.floor(100 * share)}%`;

/** A share as the text of a field in %, without the noise of floating point. */
export const toPercentText = (share: number) => String(Number((100 * share).toFixed(6)));

export const formatDicomName = (name: string) => name.replace(/\^+/g, " ").trim();

export const formatDicomDate = (date: string) => date.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3");
