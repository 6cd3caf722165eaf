import { useState, useSyncExternalStore } from "react";
import { mayReview, useUser } from "../accounts/user";
import type { Case, Decision, Point, Protocol } from "../api/types";
import { caseServer } from "./caseServer";
import { isWaiting, type Mark, marksOf, nextWaiting } from "./landmarks/marks";
import { SaveQueue } from "./saving/SaveQueue";

export type Review = ReturnType<typeof useReview>;

export const isEditable = ({ state }: Case) => state !== "signed" && state !== "labelled";

/** One person's work on one case. `follow` is told of each point that the review moves on to. */
export function useReview(opened: Case, protocol: Protocol, follow: (point: Point) => void) {
  const [queue] = useState(() => new SaveQueue(opened, caseServer(opened.id)));
  const work = useSyncExternalStore(queue.subscribe, queue.snapshot);
  const marks = marksOf(protocol, work.saved, work.unsaved);
  const [selectedName, setSelectedName] = useState((marks.find(isWaiting) ?? marks[0])?.name);
  const [isImageSeen, setImageSeen] = useState(false);

  const isReadOnly = !mayReview(useUser()) || !isEditable(work.saved) || opened.state === "predicting";
  // Nobody decides on a picture that they cannot see yet.
  const canDecide = !isReadOnly && isImageSeen && !["signing", "conflict"].includes(work.progress.is);
  const select = (mark: Mark) => setSelectedName(mark.name);

  function goTo(mark: Mark | undefined) {
    if (!mark) return;
    select(mark);
    const point = mark.point ?? mark.predicted;
    if (point) follow(point);
  }

  function settle(mark: Mark, decision: Omit<Decision, "name"> | false) {
    if (decision) queue.decide({ name: mark.name, ...decision });
    goTo(nextWaiting(marks, mark));
  }

  return {
    queue,
    work,
    marks,
    isReadOnly,
    canDecide,
    isImageSeen,
    select,
    goTo,
    selected: marks.find(({ name }) => name === selectedName),
    waiting: marks.filter(isWaiting),
    noteImageSeen: () => setImageSeen(true),
    confirm: (mark: Mark) =>
      settle(
        mark,
        mark.status === "unchecked" && !!mark.predicted && { status: "confirmed", ...mark.predicted },
      ),
    markNotVisible: (mark: Mark) => settle(mark, { status: "not_visible" }),
    place: (mark: Mark, point: Point) => settle(mark, { status: "moved", ...point }),
    move: (name: string, point: Point) => queue.decide({ name, status: "moved", ...point }),
    reset: ({ name }: Mark) => queue.decide({ name, status: "unchecked" }),
  };
}
