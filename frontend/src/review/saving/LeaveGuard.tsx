import { useEffect } from "react";
import { useBlocker } from "react-router";
import { Dialog } from "../../ui/Dialog";
import type { Work } from "./SaveQueue";

/** Holds a departure until the work is saved, and asks if it cannot be. */
export function LeaveGuard({ work: { unsaved, progress } }: { work: Work }) {
  const isAtRisk = unsaved.length > 0 || progress.is === "signing";
  const blocker = useBlocker(isAtRisk);

  useEffect(() => {
    if (blocker.state === "blocked" && progress.is === "saved") blocker.proceed();
  }, [blocker, progress.is]);

  useEffect(() => {
    if (!isAtRisk) return;
    const warn = (event: Event) => event.preventDefault();
    window.addEventListener("beforeunload", warn);
    return () => window.removeEventListener("beforeunload", warn);
  }, [isAtRisk]);

  if (blocker.state !== "blocked") return null;
  return (
    <Dialog
      title="Your latest changes are not saved"
      dismiss="Stay"
      onDismiss={() => blocker.reset()}
      action={<button onClick={() => blocker.proceed()}>Leave and lose them</button>}
    >
      <p>
        {blocker.location.pathname === "/login" && "Your login has ended. "}
        Stay on this page to save them.
      </p>
    </Dialog>
  );
}
