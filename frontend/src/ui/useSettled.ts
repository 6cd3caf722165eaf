import { useEffect, useState } from "react";

const PAUSE_MS = 200;

/** The text once its typist has paused, so that each letter is not a request. */
export function useSettled(text: string): string {
  const [settled, settle] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => settle(text), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
