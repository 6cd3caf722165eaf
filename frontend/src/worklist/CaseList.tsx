import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { unwrap, api } from "../api/client";
import type { CaseState, Project, WorklistQuery } from "../api/types";
import { projectKey } from "../api/projects";
import { handingOrder, setHandingOrder } from "../review/handingOrder";
import { EmptyState, Loading, Notice, Pager, useDebounced, usePaging } from "../ui";
import { CaseTable } from "./CaseTable";
import { TABS } from "./tabs";

type Only = NonNullable<WorklistQuery["only"]>;
type Awaits = NonNullable<WorklistQuery["awaits"]>;
type Order = NonNullable<WorklistQuery["order"]>;

const ONLY: Record<Exclude<Only, keyof typeof OF_SIGNED> | "", string> = {
  "": "All cases",
  referred_to_me: "Referred to me",
  started: "Started",
  untouched: "Not started",
  flagged: "With flags",
  unflagged: "With no flags",
};
const OF_SIGNED = { earlier_protocol: "Signed under an earlier protocol" };
const AWAITS: Record<Awaits, string> = {
  blind_read: "For a blind read",
  second_opinion: "For a second opinion",
  adjudication: "For adjudication",
};
const isAwaits = (choice: string): choice is Awaits => choice in AWAITS;
const ORDERS: Record<Order, string> = {
  riskiest: "Riskiest first",
  instructive: "Most to learn from first",
  safest: "Fewest flags first",
  newest: "Newest first",
  oldest: "Oldest first",
};

export function CaseList({ project, state }: { project: Project; state: CaseState }) {
  const { slug } = project;
  // Not in the address: a patient's name would go into the browser's history.
  const [typed, setTyped] = useState("");
  const [chosen, setOnly] = useState<Only | Awaits | "">("");
  const options = { ...ONLY, ...(state === "signed" ? OF_SIGNED : AWAITS) };
  const only = chosen in options ? chosen : "";
  const [chosenOrder, setOrder] = useState<Order>();
  const handing = project.active_release === null ? "instructive" : (handingOrder(slug) ?? "riskiest");
  const order = chosenOrder ?? (state === "open" ? handing : "newest");
  const narrowing = isAwaits(only) ? { awaits: only } : { only: only || undefined };
  const filters = { state, search: useDebounced(typed), ...narrowing, order };
  const paging = usePaging(filters);
  const query = { ...filters, ...paging.query };
  const page = useQuery({
    // The count is in the key so that the list never lags behind its tab.
    queryKey: [...projectKey(slug), "cases", query, project.cases[state]],
    queryFn: async () => ({
      state,
      ...(await unwrap(api.GET("/api/v1/projects/{slug}/cases", { params: { path: { slug }, query } }))),
    }),
    placeholderData: keepPreviousData,
    refetchInterval: 3000,
    gcTime: 0,
  });
  const shown = page.data;

  return (
    <>
      <search className="row filters">
        <input
          type="search"
          aria-label="Search"
          placeholder="Search by patient, ID or file"
          maxLength={200}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <Choice label="Show" options={options} value={only} onChange={setOnly} />
        <Choice
          label="Order"
          options={ORDERS}
          value={order}
          onChange={(next) => {
            setOrder(next);
            if (state === "open") setHandingOrder(slug, next);
          }}
        />
      </search>
      {!shown && <Loading query={page} what="The worklist" />}
      {shown && page.error && (
        <Notice tone="warning">This list may be out of date: {page.error.message}. Trying again…</Notice>
      )}
      {!!shown?.items.length && (
        <CaseTable cases={shown.items} state={shown.state} landmarks={project.protocol.landmarks.length} />
      )}
      {shown?.items.length === 0 &&
        (filters.search || only ? (
          <EmptyState title={`No ${state} case matches`}>
            Try another tab, fewer words, or all cases.
          </EmptyState>
        ) : (
          <EmptyState title={`No ${paging.cursors.length > 0 ? "more " : ""}${state} cases`}>
            {TABS[state].whenEmpty}
          </EmptyState>
        ))}
      <Pager paging={paging} page={page} />
    </>
  );
}

function Choice<Value extends string>(props: {
  label: string;
  options: Partial<Record<Value, string>>;
  value: Value;
  onChange: (value: Value) => void;
}) {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      onChange={({ target }) => props.onChange(target.value as Value)}
    >
      {Object.entries<string | undefined>(props.options).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}
