import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { unwrap, api } from "../api/client";
import type { Delivery } from "../api/types";
import { useProjectAction } from "../models/useProjectAction";
import { projectKey } from "../api/projects";
import { ErrorNotice, formatDateTime, Loading, Pager, pluralise, toSentence, usePaging } from "../ui";

type State = Delivery["state"];

const STATES: Record<State, { label: string; tone: string }> = {
  queued: { label: "Waiting", tone: "flag" },
  running: { label: "Sending", tone: "" },
  succeeded: { label: "Delivered", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
};

export function Deliveries({ slug }: { slug: string }) {
  const [state, setState] = useState<State | "">("");
  const paging = usePaging({ state });
  const params = { path: { slug }, query: { state: state || undefined, ...paging.query } };
  const page = useQuery({
    queryKey: [...projectKey(slug), "deliveries", params.query],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{slug}/deliveries", { params })),
    placeholderData: keepPreviousData,
    refetchInterval: 2000,
  });
  return (
    <section className="card stack" aria-label="Deliveries">
      <div className="row spread">
        <h2>Deliveries</h2>
        <select aria-label="State" onChange={({ target }) => setState(target.value as State)}>
          <option value="">Every state</option>
          {Object.entries(STATES).map(([value, { label }]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </div>
      {!page.data && <Loading query={page} what="The deliveries" />}
      {page.data?.items.length === 0 && (
        <p className="muted">
          {state ? "There is none in this state." : "The next signed case will show here."}
        </p>
      )}
      {!!page.data?.items.length && (
        <table>
          <tbody>
            {page.data.items.map((delivery) => (
              <Row key={delivery.id} slug={slug} delivery={delivery} />
            ))}
          </tbody>
        </table>
      )}
      <Pager paging={paging} page={page} />
    </section>
  );
}

function Row({ slug, delivery }: { slug: string; delivery: Delivery }) {
  const { id, case_id, state, error, attempts, due_at } = delivery;
  const resend = useProjectAction(slug, () =>
    unwrap(api.POST("/api/v1/deliveries/{job_id}/resending", { params: { path: { job_id: id } } })),
  );
  return (
    <tr>
      <th scope="row" className="date">
        <Link to={`/cases/${case_id}`}>Case {case_id}</Link>{" "}
        {(delivery.is_withdrawal || delivery.is_amendment) && (
          <span className="badge">{delivery.is_withdrawal ? "withdrawal" : "amended"}</span>
        )}
      </th>
      <td>{delivery.destination}</td>
      <td className={`date ${STATES[state].tone}`}>
        {state === "queued" && error ? "Not arrived" : STATES[state].label}
      </td>
      <td className="muted">
        {error && toSentence(error)} {(error || attempts > 1) && `${pluralise(attempts, "attempt")}.`}{" "}
        {due_at && `The next is at ${new Date(due_at).toLocaleTimeString()}.`}
        <ErrorNotice error={resend.error} />
      </td>
      <td className="muted date">{formatDateTime(delivery.created_at)}</td>
      <td className="actions">
        {delivery.can_be_resent && (
          <button disabled={resend.isPending} onClick={() => resend.mutate()}>
            {state === "queued" ? "Send now" : "Send again"}
          </button>
        )}
      </td>
    </tr>
  );
}
