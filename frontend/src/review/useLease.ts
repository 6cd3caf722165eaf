import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { mayReview, useUser } from "../accounts/user";
import { unwrap, api } from "../api/client";
import type { Case } from "../api/types";
import { isEditable } from "../cases/identity";
import { useRestart } from "./actions/restarting";
import { caseServer, ofCase } from "./caseServer";

export type Lease = ReturnType<typeof useLease>;

const RENEW_MS = 30_000;

/** Holds the case while its page is in view. A lease that cannot be had for want of a network stops nobody. */
export function useLease(record: Case) {
  const { id } = record;
  const isWanted = mayReview(useUser()) && isEditable(record) && record.hindrance === null;
  const queries = useQueryClient();
  const restart = useRestart();
  const queryKey = ["lease", id];

  async function take(take_over: boolean) {
    const params = { path: { case_id: id }, query: { take_over } };
    const taken = await unwrap(api.PUT("/api/v1/cases/{case_id}/lease", { params }));
    const wasAnothers = queries.getQueryData<typeof taken>(queryKey)?.is_yours === false;
    // The colleague's last points come on screen before this person can place any.
    if (wasAnothers && taken.is_yours) restart(await caseServer(id).read());
    return taken;
  }
  const lease = useQuery({
    queryKey,
    queryFn: () => take(false),
    enabled: isWanted,
    refetchInterval: RENEW_MS,
    gcTime: 0,
  });
  const takeOver = useMutation({
    mutationFn: () => take(true),
    onSuccess: (taken) => queries.setQueryData(queryKey, taken),
  });

  useEffect(() => {
    if (!isWanted) return;
    // If this fails, the lease runs out by itself.
    const end = () =>
      void api.DELETE("/api/v1/cases/{case_id}/lease", { ...ofCase(id), keepalive: true }).catch(() => null);
    window.addEventListener("pagehide", end);
    return () => {
      window.removeEventListener("pagehide", end);
      end();
    };
  }, [id, isWanted]);

  return { heldBy: isWanted && lease.data && !lease.data.is_yours ? lease.data.leased_to : null, takeOver };
}
