import type { components } from "../api/schema";

export type Match = components["schemas"]["Match"];

export const formatDicomName = (dicomName: string) => dicomName.replace(/\^+/g, " ").trim();

export const formatDicomDate = (date: string) => date.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3");

export const nameOf = ({ name, identifier }: Match) =>
  formatDicomName(name) || identifier || "A patient with no name";

export const idOf = ({ identifier, issuer }: Match) => identifier + (issuer && ` (${issuer})`);

export const inWords = (match: Match) =>
  [
    nameOf(match),
    match.name && match.identifier && `ID ${idOf(match)}`,
    match.birth_date && `born ${formatDicomDate(match.birth_date)}`,
  ]
    .filter(Boolean)
    .join(", ");

export const caseList = (ids: number[]) => `case${ids.length === 1 ? "" : "s"} ${ids.join(", ")}`;
