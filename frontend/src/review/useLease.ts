import { useMutation, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { mayReview, useUser } from "../accounts/user";
import { answer, api } from "../api/client";
import type { Case } from "../api/types";
import { isEditable } from "../cases/identity";
import { ofCase } from "./caseServer";

export type Lease = ReturnType<typeof useLease>;

const RENEW_MS = 30_000;

/** Holds the case while its page is in view. A lease that cannot be had for want of a network stops nobody. */
export function useLease(record: Case) {
  const { id } = record;
  const isWanted = mayReview(useUser()) && isEditable(record) && record.hindrance === null;
  const take = (take_over: boolean) =>
    answer(
      api.PUT("/api/v1/cases/{case_id}/lease", { params: { path: { case_id: id }, query: { take_over } } }),
    );
  const lease = useQuery({
    queryKey: ["lease", id],
    queryFn: () => take(false),
    enabled: isWanted,
    refetchInterval: RENEW_MS,
    gcTime: 0,
  });
  const takeOver = useMutation({ mutationFn: () => take(true), onSuccess: () => lease.refetch() });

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
