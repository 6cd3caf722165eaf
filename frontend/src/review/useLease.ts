import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { mayReview, useUser } from "../accounts/user";
import { api } from "../api/client";
import type { Case } from "../api/types";
import { isEditable } from "../cases/decisions";
import { caseClient, caseParams, replaceOpenedCase } from "../cases/queries";

export type Lease = ReturnType<typeof useLease>;

const RENEW_MS = 30_000;

/** Holds the case's lease while its page is in view. If the network fails, the person can work without it. */
export function useLease(record: Case) {
  const { id } = record;
  const isWanted = mayReview(useUser()) && isEditable(record) && record.hindrance === null;
  const queryClient = useQueryClient();
  const queryKey = ["lease", id];

  async function acquire(take_over: boolean) {
    const params = { path: { case_id: id }, query: { take_over } };
    const acquired = await api.put("/api/v1/cases/{case_id}/lease", { params });
    const wasColleagues = queryClient.getQueryData<typeof acquired>(queryKey)?.is_yours === false;
    // The colleague's last points must be on screen before this person can place any.
    if (wasColleagues && acquired.is_yours) replaceOpenedCase(await caseClient(id).read());
    return acquired;
  }
  const lease = useQuery({
    queryKey,
    queryFn: () => acquire(false),
    enabled: isWanted,
    refetchInterval: RENEW_MS,
    gcTime: 0,
  }).data;
  const takeOver = useMutation({
    mutationFn: () => acquire(true),
    onSuccess: (acquired) => queryClient.setQueryData(queryKey, acquired),
  });

  useEffect(() => {
    if (!isWanted) return;
    // If this request fails, the lease runs out by itself.
    const request = { ...caseParams(id), keepalive: true };
    const release = () => void api.delete("/api/v1/cases/{case_id}/lease", request).catch(() => null);
    window.addEventListener("pagehide", release);
    return () => {
      window.removeEventListener("pagehide", release);
      release();
    };
  }, [id, isWanted]);

  return { heldBy: isWanted && lease && !lease.is_yours ? lease.leased_to : null, takeOver };
}
