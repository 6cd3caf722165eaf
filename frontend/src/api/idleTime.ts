import type { Middleware } from "openapi-fetch";

// The wall clock, since performance.now() stands still while the computer sleeps.
let lastInput = Date.now();

/** Tells the server how long ago the person last did anything, so that polling keeps no login alive. */
export const reportIdleTime: Middleware = {
  onRequest({ request }) {
    const seconds = Math.max(0, Math.floor((Date.now() - lastInput) / 1000));
    request.headers.set("Trigpoint-Idle", String(seconds));
  },
};

/** Notes the time of each key press and click. Returns the function that stops it. */
export function watchInput(): () => void {
  const watching = new AbortController();
  const note = () => (lastInput = Date.now());
  for (const type of ["keydown", "pointerdown", "wheel", "drop"]) {
    window.addEventListener(type, note, { capture: true, passive: true, signal: watching.signal });
  }
  note();
  return () => watching.abort();
}
