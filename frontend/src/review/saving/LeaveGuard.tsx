import { useEffect } from "react";
import { useBlocker } from "react-router";
import { Dialog } from "../../ui";
import type { Work } from "./SaveQueue";

/** Holds a departure until the work is saved, and asks if it cannot be. */
export function LeaveGuard({ work: { unsaved, isStored, progress } }: { work: Work }) {
  const isPending = unsaved.length > 0 || progress.is === "signing";
  // Logging in again leads back here, to the stored work.
  const blocker = useBlocker(
    ({ nextLocation }) => isPending && !(isStored && nextLocation.pathname === "/login"),
  );

  const isAtRest = progress.is === "saved" || progress.is === "signed";
  useEffect(() => {
    if (blocker.state === "blocked" && isAtRest) blocker.proceed();
  }, [blocker, isAtRest]);

  const warnsOfClosing = isPending && (!isStored || progress.is !== "saving");
  useEffect(() => {
    if (!warnsOfClosing) return;
    const warn = (event: Event) => event.preventDefault();
    window.addEventListener("beforeunload", warn);
    return () => window.removeEventListener("beforeunload", warn);
  }, [warnsOfClosing]);

  if (blocker.state !== "blocked" || (progress.is !== "failed" && progress.is !== "conflict")) return null;
  return (
    <Dialog
      title="Your latest changes are not saved"
      dismiss="Stay"
      onClose={() => blocker.reset()}
      action={<button onClick={() => blocker.proceed()}>{isStored ? "Leave" : "Leave and lose them"}</button>}
    >
      <p>
        {isStored
          ? "This browser keeps them, and saves them when you open the case here again."
          : "This browser refuses to keep them. Stay to save them; if your login has ended, log in in a new tab."}
      </p>
    </Dialog>
  );
}
