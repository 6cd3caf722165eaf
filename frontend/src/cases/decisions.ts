/** A decision is what a reviewer says of one landmark: confirmed, moved, not visible, or unchecked again. */
import type { Case, CaseSummary, Decision, Landmark } from "../api/types";

export const isEditable = ({ state }: CaseSummary) => state !== "signed" && state !== "rejected";

export const findByName = <Item extends { name: string }>(items: Item[], name: string | undefined) =>
  items.find((item) => item.name === name);

const hasPoint = ({ status }: Decision) => status === "moved" || status === "confirmed";

/** Returns the landmark as the server will show it once the decision is saved. */
export function applyDecision(landmark: Landmark, decision: Decision | undefined): Landmark {
  if (!decision) return landmark;
  const { status } = decision;
  const point = status === "moved" ? decision : status === "not_visible" ? null : landmark.predicted;
  return { ...landmark, status, imported: false, x: point?.x ?? null, y: point?.y ?? null };
}

/** Returns the decision that restores the landmark to its present state. */
export function toDecision(landmark: Landmark): Decision {
  const { name, status, x, y, imported } = landmark;
  if (imported) return { name, status: "unchecked" };
  return hasPoint(landmark) ? { name, status, x, y } : { name, status };
}

export const isSameDecision = (one: Decision, other: Decision) =>
  one.name === other.name && one.status === other.status && one.x === other.x && one.y === other.y;

export function isSavedIn(record: Case, decision: Decision): boolean {
  const landmark = findByName(record.landmarks, decision.name);
  if (!landmark || landmark.imported) return decision.status === "unchecked";
  return hasPoint(decision) ? isSameDecision(landmark, decision) : landmark.status === decision.status;
}

/** A person confirms the point that they saw. If the case's prediction is elsewhere, that becomes a move. */
export function rebaseDecision(decision: Decision, record: Case): Decision {
  const predicted = findByName(record.landmarks, decision.name)?.predicted;
  const isElsewhere = predicted?.x !== decision.x || predicted?.y !== decision.y;
  return decision.status === "confirmed" && isElsewhere ? { ...decision, status: "moved" } : decision;
}
