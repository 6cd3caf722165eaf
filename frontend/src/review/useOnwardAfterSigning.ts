import { useEffect } from "react";
import { useNavigate } from "react-router";
import { pageAfter } from "./caseServer";
import type { SaveQueue } from "./saving/SaveQueue";

/** Opens the next case once this person's own signature is saved. */
export function useOnwardAfterSigning(queue: SaveQueue) {
  const navigate = useNavigate();
  useEffect(() => {
    let isHere = true;
    const unsubscribe = queue.subscribe(() => {
      const { saved, progress } = queue.snapshot();
      if (progress.is !== "signing" || saved.state !== "signed") return;
      void pageAfter(saved).then((page) => isHere && navigate(page));
    });
    return () => {
      isHere = false;
      unsubscribe();
    };
  }, [queue, navigate]);
}
