import { useQueries, useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { useNavigate } from "react-router";
import { answer, api } from "../api/client";
import { takeNextCase } from "./caseServer";
import { handingOrder } from "./handingOrder";
import type { Review } from "./useReview";
import { levelsQuery } from "./viewer/levelsQuery";

// Time for this case's own picture to be drawn, before the next one's competes with it.
const SETTLING_MS = 400;

/** Gives the way to the next case, takes it once this person's signature is saved, and fetches it ahead. */
export function useOnward({ queue, work, canDecide }: Review): () => Promise<void> {
  const { id, project: slug } = work.saved;
  const navigate = useNavigate();
  const isHere = useRef(true);

  const [isSettled, setSettled] = useState(false);
  useEffect(() => {
    if (!canDecide) return;
    const timer = setTimeout(() => setSettled(true), SETTLING_MS);
    return () => clearTimeout(timer);
  }, [canDecide]);

  const params = { path: { slug }, query: { after: id, order: handingOrder(slug) } };
  const foreseen = useQuery({
    queryKey: ["next case", id],
    queryFn: () => answer(api.GET("/api/v1/projects/{slug}/next-case", { params })),
    enabled: canDecide && isSettled,
    refetchInterval: 10_000,
    gcTime: 0,
  }).data?.case;
  useQueries({ queries: (foreseen ? [foreseen] : []).map((next) => levelsQuery(next)) });

  async function goOn() {
    const page = await takeNextCase(slug, id).catch(() => null);
    if (isHere.current) await navigate(page ?? `/projects/${slug}`, { flushSync: true });
  }

  const goOnIfSigned = useEffectEvent(() => {
    if (queue.snapshot().progress.is === "signing" && queue.isSigned()) void goOn();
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
