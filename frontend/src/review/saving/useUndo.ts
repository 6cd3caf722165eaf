import { useState } from "react";
import type { Decision } from "../../api/types";

interface Step {
  before: Decision;
  after: Decision;
  isNudge: boolean;
}

/** Undoing is one more decision, saved like any other. A run of nudges is one step. */
export function useUndo(apply: (decision: Decision) => void) {
  const [{ done, undone }, setSteps] = useState<Record<"done" | "undone", Step[]>>({ done: [], undone: [] });
  const [last, next] = [done.at(-1), undone.at(-1)];

  function note(step: Step) {
    const goesOn = step.isNudge && last?.isNudge && last.after.name === step.after.name && !next;
    setSteps({
      done: goesOn ? done.with(-1, { ...step, before: last.before }) : [...done, step],
      undone: [],
    });
  }

  return {
    note,
    undo:
      last &&
      (() => {
        setSteps({ done: done.slice(0, -1), undone: [...undone, last] });
        apply(last.before);
      }),
    redo:
      next &&
      (() => {
        setSteps({ done: [...done, next], undone: undone.slice(0, -1) });
        apply(next.after);
      }),
  };
}
