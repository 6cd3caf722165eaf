import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { unwrap, api } from "../api/client";
import type { components } from "../api/schema";
import { EmptyState, Loading, Pager, useDebounced, usePaging } from "../ui";

type AuditEvent = components["schemas"]["EventOut"];

const FILTERS = {
  search: { label: "Search", type: "search", example: "signed case 17" },
  since: { label: "From", type: "date", example: "" },
  until: { label: "To", type: "date", example: "" },
};
const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const LONGEST_LIST = 10;

export function Audit() {
  const [typed, setTyped] = useState({ search: "", since: "", until: "" });
  const filled = Object.entries(typed)
    .map(([name, text]) => [name, text.trim()])
    .filter(([, text]) => text);
  const search = useDebounced(new URLSearchParams([...filled, ["time_zone", TIME_ZONE]]).toString());
  const filters = Object.fromEntries(new URLSearchParams(search));
  const paging = usePaging(filters);
  const query = { ...filters, ...paging.query };
  const page = useQuery({
    queryKey: ["audit", query],
    queryFn: () => unwrap(api.GET("/api/v1/audit", { params: { query } })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    <>
      <search className="row intro filters">
        {(Object.keys(FILTERS) as (keyof typeof FILTERS)[]).map((name) => (
          <label key={name} className="row muted">
            {FILTERS[name].label}
            <input
              type={FILTERS[name].type}
              placeholder={FILTERS[name].example}
              maxLength={200}
              value={typed[name]}
              onChange={(event) => setTyped({ ...typed, [name]: event.target.value })}
            />
          </label>
        ))}
        <a href={`/api/v1/audit/export?${search}`} download>
          Export as CSV
        </a>
        <span className="hint">Days and times are in {TIME_ZONE}.</span>
      </search>
      {!page.data && <Loading query={page} what="The audit trail" />}
      {page.data?.items.length === 0 && (
        <EmptyState title="No event matches">Try fewer words or more days.</EmptyState>
      )}
      {!!page.data?.items.length && (
        <table className="records">
          <thead>
            <tr>
              <th>When</th>
              <th>Who</th>
              <th>What</th>
              <th>Subject</th>
              <th>Details</th>
            </tr>
          </thead>
          <tbody>
            {page.data.items.map((event) => (
              <Row key={event.id} event={event} />
            ))}
          </tbody>
        </table>
      )}
      <Pager paging={paging} page={page} />
    </>
  );
}

function Row({ event }: { event: AuditEvent }) {
  const { subject, subject_name, project } = event;
  return (
    <tr>
      <td className="muted date">{new Date(event.created_at).toLocaleString()}</td>
      <td>
        {event.actor}{" "}
        {event.actor_kind !== "person" && <span className="badge date">{event.actor_kind}</span>}
      </td>
      <td title={event.action}>{event.description}</td>
      <td>
        {subject?.startsWith("cases/") ? <Link to={`/${subject}`}>{subject_name}</Link> : subject_name}
        {project && !subject?.startsWith("projects/") && <span className="muted"> in {project}</span>}
      </td>
      <td className="hint">{inWords(event.details)}</td>
    </tr>
  );
}

function inWords(value: unknown, isInner = false): string {
  if (value === null) return "none";
  if (typeof value !== "object") return typeof value === "string" ? value : JSON.stringify(value);
  const parts = Array.isArray(value)
    ? value.slice(0, LONGEST_LIST).map((each) => inWords(each, true))
    : Object.entries(value)
        // The account's name comes beside its number.
        .filter(([key]) => !key.endsWith("_account"))
        .map(([key, each]) => `${key.replace(/_name$/, "").replaceAll("_", " ")}: ${inWords(each, true)}`);
  if (Array.isArray(value) && value.length > LONGEST_LIST) parts.push(`${value.length - LONGEST_LIST} more`);
  return isInner ? `(${parts.join(", ")})` : parts.join(", ");
}
