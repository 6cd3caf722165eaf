import { createContext, type ReactNode, use, useEffect, useState, useSyncExternalStore } from "react";
import { Link, useMatch } from "react-router";
import type { User } from "../api/types";
import { tabStorage } from "../ui/browserStorage";
import { pluralise } from "../ui";
import { isStored, uploadFile, UploadQueue, type UploadResult } from "./UploadQueue";

const Context = createContext<UploadQueue | null>(null);

/** Keeps a person's uploads going from page to page, until they log out or close the tab. */
export function UploadSession({ user, children }: { user: User; children: ReactNode }) {
  // A file's name may name a patient, so the results are kept only in the tab's storage.
  const key = `uploads/${user.name}`;
  const [queue] = useState(
    () => new UploadQueue(uploadFile, (tabStorage.readJson(key) ?? []) as UploadResult[]),
  );

  useEffect(() => {
    function warn(event: Event) {
      if (queue.snapshot().waiting.length > 0) event.preventDefault();
    }
    function stop() {
      queue.stop();
      const { results } = queue.snapshot();
      if (!results.every(isStored)) tabStorage.write(key, JSON.stringify(results));
    }
    tabStorage.write(key, null);
    window.addEventListener("beforeunload", warn);
    window.addEventListener("pagehide", stop);
    return () => {
      window.removeEventListener("beforeunload", warn);
      window.removeEventListener("pagehide", stop);
      // Logging out stops the uploads too, because the next cookie may be another person's.
      stop();
    };
  }, [queue, key]);

  return <Context value={queue}>{children}</Context>;
}

export const useUploadQueue = () => use(Context) as UploadQueue;

export function useUploads() {
  const queue = useUploadQueue();
  return useSyncExternalStore(queue.subscribe, queue.snapshot);
}

/** Shows in the header that an upload is running or has failed. The worklist shows the details instead. */
export function UploadStatus() {
  const { results, waiting } = useUploads();
  const failed = results.filter((each) => !isStored(each));
  const slug = (waiting[0] ?? failed[0])?.slug;
  const isOnWorklist = useMatch("/projects/:slug")?.params.slug === slug;
  if (!slug || isOnWorklist) return null;
  return (
    <Link to={`/projects/${slug}`} className={waiting.length > 0 ? "flag" : "bad"}>
      {waiting.length > 0
        ? `Uploading: ${pluralise(waiting.length, "file")} to go`
        : `${pluralise(failed.length, "file")} not uploaded`}
    </Link>
  );
}
