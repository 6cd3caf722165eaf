import { useEffect, useState } from "react";

const PAUSE_MS = 200;

/** Gives the text once typing has paused, so that not every letter causes a request. */
export function useDebounced(text: string): string {
  const [debounced, setDebounced] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setDebounced(text), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return debounced;
}
