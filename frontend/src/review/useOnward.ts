import { useQueries, useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useRef } from "react";
import { useNavigate } from "react-router";
import { unwrap, api } from "../api/client";
import { takeNextCase } from "./caseServer";
import { handingOrder } from "./handingOrder";
import type { Review } from "./useReview";
import { levelsQuery } from "./viewer/levelsQuery";

/** Gives the way to the next case, takes it once this person's signature is saved, and fetches it ahead. */
export function useOnward({ queue, work, canDecide }: Review): () => Promise<void> {
  const { id, project: slug } = work.saved;
  const navigate = useNavigate();
  const isHere = useRef(true);

  const params = { path: { slug }, query: { after: id, order: handingOrder(slug) } };
  const foreseen = useQuery({
    queryKey: ["next case", id],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{slug}/next-case", { params })),
    // By then this case's own picture is drawn, and the next one's does not compete with it.
    enabled: canDecide,
    refetchInterval: 10_000,
    gcTime: 0,
  }).data?.case;
  useQueries({ queries: (foreseen ? [foreseen] : []).map((next) => levelsQuery(next, { prefetch: true })) });

  async function goOn() {
    const page = await takeNextCase(slug, id).catch(() => null);
    if (isHere.current) await navigate(page ?? `/projects/${slug}`, { flushSync: true });
  }

  const goOnIfSigned = useEffectEvent(() => {
    if (queue.snapshot().progress.is === "signed") void goOn();
  });
  useEffect(() => {
    isHere.current = true;
    const unsubscribe = queue.subscribe(() => goOnIfSigned());
    return () => {
      isHere.current = false;
      unsubscribe();
    };
  }, [queue]);
  return goOn;
}
