import { useQuery } from "@tanstack/react-query";
import { unwrap, api } from "../api/client";
import type { Case, Delivery } from "../api/types";
import { Notice, toSentence } from "../ui";

const isUnderWay = ({ state }: Delivery) => state === "queued" || state === "running";

/** Whether the signed result has arrived. That changes without the case's revision, so it is asked apart. */
export function CaseDeliveries({ record: { id, revision } }: { record: Case }) {
  const params = { path: { case_id: id } };
  const deliveries = useQuery({
    queryKey: ["deliveries", id, revision],
    queryFn: async () => (await unwrap(api.GET("/api/v1/cases/{case_id}/deliveries", { params }))).items,
    refetchInterval: ({ state }) => (state.data?.some(isUnderWay) ? 3000 : false),
  }).data;
  if (!deliveries?.length) return null;
  return (
    <Notice tone={deliveries.some(({ error }) => error) ? "warning" : undefined}>
      {deliveries.map((delivery) => (
        <p key={delivery.id}>{inWords(delivery)}</p>
      ))}
    </Notice>
  );
}

function inWords({ state, destination, error, is_withdrawal }: Delivery): string {
  const what = is_withdrawal ? "The withdrawal of the earlier result" : "The result";
  if (state === "succeeded") return `${what} has reached ${destination}.`;
  if (!error) return `${what} is on its way to ${destination}.`;
  const next = state === "failed" ? "An admin can send it again." : "Trigpoint keeps trying.";
  return `${what} has not reached ${destination}. ${toSentence(error)} ${next}`;
}
