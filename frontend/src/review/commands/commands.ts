import type { Mark } from "../landmarks/marks";
import { neighbouringFlag } from "../landmarks/marks";
import type { Review } from "../useReview";
import { clamped } from "../viewer/projection";
import type { Viewport } from "../viewer/useViewport";

/** One thing that a reviewer can do. Its key, its button and its line in the help all come from here. */
export interface Command {
  keys: string;
  label: string;
  /** Missing while it cannot be done. */
  run: (() => void) | undefined;
  /** Whether holding the key down does it again. A held Enter must not confirm points unseen. */
  repeats?: boolean;
  isOn?: boolean;
}

export type Commands = ReturnType<typeof commandsOf>;

const ZOOM_STEP = 1.5;

export function commandsOf(review: Review, viewport: Viewport, showKeys: () => void) {
  const { marks, selected, canDecide } = review;
  const isUnchecked = selected?.status === "unchecked";
  const decision = (act: (mark: Mark) => void, applies = true) =>
    canDecide && selected && applies ? () => act(selected) : undefined;

  function step(by: 1 | -1) {
    const flag = neighbouringFlag(marks, selected, by);
    return flag && (() => review.goTo(flag));
  }

  function nudge(keys: string, direction: string, x: number, y: number): Command {
    const from = selected?.point;
    const to = from && clamped({ x: from.x + x, y: from.y + y }, review.work.saved);
    const run = to ? decision(({ name }) => review.move(name, to)) : undefined;
    return { keys, label: `Nudge ${direction}`, run, repeats: true };
  }

  const zoom = (factor: number) => () => viewport.zoom(factor, selected?.point);

  return {
    next: { keys: "Tab", label: "Next flag", run: step(1), repeats: true },
    previous: { keys: "Shift+Tab", label: "Previous flag", run: step(-1), repeats: true },
    confirm: {
      keys: "Enter",
      label: isUnchecked && selected.predicted ? "Confirm" : "Move on",
      run: decision(review.confirm),
    },
    notVisible: { keys: "X", label: "Not visible", run: decision(review.markNotVisible) },
    reset: {
      keys: "Backspace",
      label: selected?.predicted ? "Back to prediction" : "Remove",
      run: decision(review.reset, !isUnchecked),
    },
    left: nudge("←", "left", -1, 0),
    up: nudge("↑", "up", 0, -1),
    down: nudge("↓", "down", 0, 1),
    right: nudge("→", "right", 1, 0),
    sign: {
      keys: "Ctrl+Enter",
      label: "Sign and open next",
      run: canDecide && review.waiting.length === 0 ? () => review.queue.sign() : undefined,
    },
    zoomIn: { keys: "+", label: "Zoom in", run: zoom(ZOOM_STEP), repeats: true },
    zoomOut: { keys: "-", label: "Zoom out", run: zoom(1 / ZOOM_STEP), repeats: true },
    fit: { keys: "F", label: "Fit", run: viewport.fit },
    invert: { keys: "I", label: "Invert", run: viewport.invert, isOn: viewport.isInverted },
    hide: { keys: "H", label: "Hide points", run: viewport.togglePoints, isOn: !viewport.showsPoints },
    help: { keys: "?", label: "Keys", run: showKeys },
  } satisfies Record<string, Command>;
}
