import { useState } from "react";
import { Link } from "react-router";
import { api } from "../api/client";
import { useProjectMutation } from "../api/projects";
import type { Delivery } from "../api/types";
import {
  Button,
  Cell,
  ErrorNotice,
  formatDateTime,
  labelsOf,
  Loading,
  Pager,
  pluralise,
  Row,
  Select,
  Table,
  toSentence,
  usePagedQuery,
} from "../ui";

type State = Delivery["state"];

const STATES: Record<State, { label: string; tone: string }> = {
  queued: { label: "Waiting", tone: "flag" },
  running: { label: "Sending", tone: "" },
  succeeded: { label: "Delivered", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
};

export function Deliveries({ slug }: { slug: string }) {
  const [state, setState] = useState<State | "">("");
  const params = { path: { slug }, query: { state: state || undefined } };
  const { paging, page } = usePagedQuery("/api/v1/projects/{slug}/deliveries", params, {
    refetchInterval: 2000,
  });
  return (
    <section className="card stack" aria-label="Deliveries">
      <div className="row spread">
        <h2>Deliveries</h2>
        <Select<State | "">
          aria-label="State"
          options={[["", "Every state"], ...labelsOf(STATES)]}
          value={state}
          onChange={setState}
        />
      </div>
      {!page.data && <Loading query={page} what="The deliveries" />}
      {page.data?.items.length === 0 && (
        <p className="muted">
          {state ? "There is none in this state." : "The next signed case will show here."}
        </p>
      )}
      {!!page.data?.items.length && (
        <Table label="Deliveries" columns={["Of", "To", "State", "Details", "Asked for", "Action"]}>
          {page.data.items.map((delivery) => (
            <DeliveryRow key={delivery.id} slug={slug} delivery={delivery} />
          ))}
        </Table>
      )}
      <Pager paging={paging} page={page} />
    </section>
  );
}

function DeliveryRow({ slug, delivery }: { slug: string; delivery: Delivery }) {
  const { id, case_id, state, error, attempts, due_at } = delivery;
  const resend = useProjectMutation(slug, () =>
    api.post("/api/v1/deliveries/{job_id}/resending", { params: { path: { job_id: id } } }),
  );
  return (
    <Row>
      <Cell className="date">
        <Link to={`/cases/${case_id}`}>Case {case_id}</Link>{" "}
        {(delivery.is_withdrawal || delivery.is_amendment) && (
          <span className="badge">{delivery.is_withdrawal ? "withdrawal" : "amended"}</span>
        )}
      </Cell>
      <Cell>{delivery.destination}</Cell>
      <Cell className={`date ${STATES[state].tone}`}>
        {state === "queued" && error ? "Not arrived" : STATES[state].label}
      </Cell>
      <Cell className="muted">
        {error && toSentence(error)} {(error || attempts > 1) && `${pluralise(attempts, "attempt")}.`}{" "}
        {due_at && `The next is at ${new Date(due_at).toLocaleTimeString()}.`}
        <ErrorNotice error={resend.error} />
      </Cell>
      <Cell className="muted date">{formatDateTime(delivery.created_at)}</Cell>
      <Cell>
        {delivery.can_be_resent && (
          <Button mutation={resend}>{state === "queued" ? "Send now" : "Send again"}</Button>
        )}
      </Cell>
    </Row>
  );
}
