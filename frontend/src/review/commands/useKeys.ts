import { type RefObject, useEffect, useEffectEvent, useRef } from "react";
import type { Command } from "./commands";

const NAMES: Record<string, string> = {
  ArrowLeft: "←",
  ArrowUp: "↑",
  ArrowDown: "↓",
  ArrowRight: "→",
  "=": "+",
};

function keysOf({ key, ctrlKey, metaKey, shiftKey }: KeyboardEvent): string {
  if ((ctrlKey || metaKey) && shiftKey && key.toUpperCase() === "Z") return "Ctrl+Y";
  const name = NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  return (ctrlKey || metaKey ? "Ctrl+" : "") + (shiftKey && key === "Tab" ? "Shift+" : "") + name;
}

/** Keys work anywhere on the page, except where they already mean something. */
export function useKeys(commands: Command[], viewer: RefObject<HTMLElement | null>) {
  // A key that was already down when this case came on screen repeats nothing here.
  const held = useRef<string>(undefined);
  const press = useEffectEvent((event: KeyboardEvent) => {
    const target = event.target as Element;
    const keys = keysOf(event);
    const isTaken =
      event.altKey ||
      document.querySelector("[role=dialog]") ||
      target.closest(keys === "Enter" ? "input, select, button, a" : "input, select") ||
      (event.key === "Tab" && target !== viewer.current);
    const command = commands.find((each) => each.keys === keys);
    if (isTaken || !command?.run) return;
    event.preventDefault();
    if (!event.repeat) held.current = event.code;
    if (!event.repeat || (command.repeats && held.current === event.code)) command.run(event);
  });

  useEffect(() => {
    const listener = (event: KeyboardEvent) => press(event);
    window.addEventListener("keydown", listener);
    return () => window.removeEventListener("keydown", listener);
  }, []);
}
