import { useEffect, useState, useSyncExternalStore } from "react";
import { useUser } from "../../accounts/user";
import type { Case } from "../../api/types";
import { caseServer } from "../caseServer";
import { shelfOf } from "./drafts";
import { SaveQueue } from "./SaveQueue";

const RETRY_MS = 2000;

/** Tries again only while the page is open: later, the cookie may be another person's. */
export function useSaveQueue(opened: Case) {
  const user = useUser();
  const [queue] = useState(() => new SaveQueue(opened, caseServer(opened.id), shelfOf(user, opened)));
  useEffect(() => {
    const retry = () => queue.retry();
    retry();
    const timer = setInterval(retry, RETRY_MS);
    window.addEventListener("online", retry);
    return () => {
      clearInterval(timer);
      window.removeEventListener("online", retry);
    };
  }, [queue]);
  return { queue, work: useSyncExternalStore(queue.subscribe, queue.snapshot) };
}
