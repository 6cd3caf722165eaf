import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { api } from "../api/client";
import { projectKey } from "../api/projects";
import type { CaseState, CaseSummary, Project, WorklistQuery } from "../api/types";
import { caseTitle, formatStudyDate } from "../cases/description";
import { getAssignmentOrder, setAssignmentOrder } from "../cases/queries";
import {
  Cell,
  EmptyState,
  formatDateTime,
  Loading,
  Notice,
  Pager,
  pluralise,
  Row,
  Select,
  Table,
  TextField,
  toSentence,
  useDebounced,
  usePaging,
} from "../ui";

type ReadingTask = NonNullable<WorklistQuery["awaits"]>;
type Filter = NonNullable<WorklistQuery["only"]> | ReadingTask | "all";
type Order = NonNullable<WorklistQuery["order"]>;

const FILTERS: Record<Exclude<Filter, ReadingTask | keyof typeof SIGNED_FILTERS>, string> = {
  all: "All cases",
  referred_to_me: "Referred to me",
  started: "Started",
  untouched: "Not started",
  flagged: "With flags",
  unflagged: "With no flags",
};
const SIGNED_FILTERS = { earlier_protocol: "Signed under an earlier protocol" };
const TASK_FILTERS: Record<ReadingTask, string> = {
  blind_read: "For a blind read",
  second_opinion: "For a second opinion",
  adjudication: "For adjudication",
};
const TASK_BADGES = {
  blind_read: "Blind read",
  second_opinion: "Second opinion",
  adjudication: "Adjudication",
};
const ORDERS: Record<Order, string> = {
  riskiest: "Riskiest first",
  instructive: "Most to learn from first",
  safest: "Fewest flags first",
  newest: "Newest first",
  oldest: "Oldest first",
};
const EMPTY_HINTS: Record<CaseState, string> = {
  open: "New cases appear here as images are uploaded or sent from the PACS.",
  predicting: "A new case waits here while the model places its landmarks.",
  signed: "A case comes here once a reviewer has checked its flags and signed it.",
  failed: "A case that the model cannot predict comes here, to be placed by hand.",
  rejected: "An image that a reviewer finds unfit to trace comes here.",
  labelled: "A case comes here once every one of its landmarks has been imported.",
};

const isTask = (filter: Filter): filter is ReadingTask => filter in TASK_FILTERS;

export function CaseList({ project, state }: { project: Project; state: CaseState }) {
  const { slug } = project;
  // The search text is not put in the address, because a patient's name would go into the browser's history.
  const [searchText, setSearchText] = useState("");
  const [chosenFilter, setFilter] = useState<Filter>("all");
  const filterOptions = { ...FILTERS, ...(state === "signed" ? SIGNED_FILTERS : TASK_FILTERS) };
  const filter = chosenFilter in filterOptions ? chosenFilter : "all";
  const [chosenOrder, setOrder] = useState<Order>();
  const openOrder =
    project.active_release === null ? "instructive" : (getAssignmentOrder(slug) ?? "riskiest");
  const order = chosenOrder ?? (state === "open" ? openOrder : "newest");
  const filterQuery = isTask(filter) ? { awaits: filter } : { only: filter === "all" ? undefined : filter };
  const criteria = { state, search: useDebounced(searchText), ...filterQuery, order };
  const paging = usePaging(criteria);
  const query = { ...criteria, ...paging.query };
  const page = useQuery({
    // The count is in the key so that the list never lags behind its tab.
    queryKey: [...projectKey(slug), "cases", query, project.cases[state]],
    queryFn: async () => ({
      state,
      ...(await api.get("/api/v1/projects/{slug}/cases", { params: { path: { slug }, query } })),
    }),
    placeholderData: keepPreviousData,
    refetchInterval: 3000,
    gcTime: 0,
  });
  const shown = page.data;

  function chooseOrder(next: Order) {
    setOrder(next);
    if (state === "open") setAssignmentOrder(slug, next);
  }

  return (
    <>
      <search className="row filters">
        <TextField
          type="search"
          aria-label="Search"
          placeholder="Search by patient, ID or file"
          maxLength={200}
          value={searchText}
          onChange={setSearchText}
        />
        <Select<Filter> aria-label="Show" options={filterOptions} value={filter} onChange={setFilter} />
        <Select aria-label="Order" options={ORDERS} value={order} onChange={chooseOrder} />
      </search>
      {!shown && <Loading query={page} what="The worklist" />}
      {shown && page.error && (
        <Notice tone="warning">This list may be out of date: {page.error.message}. Trying again…</Notice>
      )}
      {!!shown?.items.length && (
        // The columns depend on the state, and a table cannot change its columns.
        <CaseTable key={shown.state} {...shown} landmarkCount={project.protocol.landmarks.length} />
      )}
      {shown?.items.length === 0 &&
        (criteria.search || filter !== "all" ? (
          <EmptyState title={`No ${state} case matches`}>
            Try another tab, fewer words, or all cases.
          </EmptyState>
        ) : (
          <EmptyState title={`No ${paging.cursors.length > 0 ? "more " : ""}${state} cases`}>
            {EMPTY_HINTS[state]}
          </EmptyState>
        ))}
      <Pager paging={paging} page={page} />
    </>
  );
}

function CaseTable(props: { items: CaseSummary[]; state: CaseState; landmarkCount: number }) {
  const { items, state, landmarkCount } = props;
  const [hasFlags, hasError] = [state === "open" || state === "signed", state === "failed"];
  const columns = [
    "Patient",
    "ID or file",
    hasFlags && "Flags",
    hasError && "Error",
    "Study date",
    "Received",
  ];
  return (
    <Table label="Cases" columns={columns} className="cases">
      {items.map((each) => (
        <Row key={each.id}>
          <Cell textValue={caseTitle(each)}>
            <Link to={`/cases/${each.id}`}>{caseTitle(each)}</Link>{" "}
            {state === "open" && each.touched && <span className="badge">Started</span>}{" "}
            {each.leased_to && <span className="badge">Open with {each.leased_to}</span>}{" "}
            {each.referred_to && <span className="badge">Referred to {each.referred_to}</span>}
          </Cell>
          <Cell className="muted">{each.patient_id ?? each.image_name ?? "–"}</Cell>
          {hasFlags && (
            <Cell>
              <Flags record={each} landmarkCount={landmarkCount} />
            </Cell>
          )}
          {hasError && <Cell className="bad">{each.error && toSentence(each.error)}</Cell>}
          <Cell className="muted date" data-label="Study">
            {each.study_date ? formatStudyDate(each.study_date) : "–"}
          </Cell>
          <Cell className="muted date" data-label="Received">
            {formatDateTime(each.created_at)}
          </Cell>
        </Row>
      ))}
    </Table>
  );
}

function Flags({ record: { awaits, flags }, landmarkCount }: { record: CaseSummary; landmarkCount: number }) {
  if (awaits) return <span className="badge">{TASK_BADGES[awaits]}</span>;
  if (flags === 0) return <span className="muted">–</span>;
  return (
    <span className="flags">
      <span className="share" aria-hidden>
        <span style={{ width: `${(100 * flags) / landmarkCount}%` }} />
      </span>
      {pluralise(flags, "flag")}
    </span>
  );
}
