import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { answer, api } from "../api/client";
import { Awaiting } from "../ui/Awaiting";
import { Empty } from "../ui/Empty";
import { Pager, usePaging } from "../ui/Pager";
import { useSettled } from "../ui/useSettled";

const FILTERS = {
  actor: { label: "Who", type: "search", example: "" },
  action: { label: "Action", type: "search", example: "case.signed" },
  subject: { label: "Subject", type: "search", example: "cases/12" },
  since: { label: "From (UTC)", type: "date", example: "" },
  until: { label: "To", type: "date", example: "" },
};

export function Audit() {
  const [typed, setTyped] = useState({ actor: "", action: "", subject: "", since: "", until: "" });
  const filled = Object.entries(typed)
    .map(([name, text]) => [name, text.trim()])
    .filter(([, text]) => text);
  const search = useSettled(new URLSearchParams(filled).toString());
  const filters = Object.fromEntries(new URLSearchParams(search));
  const paging = usePaging(filters);
  const query = { ...filters, ...paging.query };
  const page = useQuery({
    queryKey: ["audit", query],
    queryFn: () => answer(api.GET("/api/v1/audit", { params: { query } })),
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
              value={typed[name]}
              onChange={(event) => setTyped({ ...typed, [name]: event.target.value })}
            />
          </label>
        ))}
        <a href={`/api/v1/audit/export?${search}`} download>
          Export as CSV
        </a>
      </search>
      {!page.data && <Awaiting query={page} what="The audit trail" />}
      {page.data?.items.length === 0 && <Empty title="No event matches">Clear a filter to see more.</Empty>}
      {!!page.data?.items.length && (
        <table className="records">
          <thead>
            <tr>
              <th>When</th>
              <th>Who</th>
              <th>Action</th>
              <th>Subject</th>
              <th>Details</th>
            </tr>
          </thead>
          <tbody>
            {page.data.items.map(({ id, created_at, actor, action, subject, details }) => (
              <tr key={id}>
                <td className="muted date">{new Date(created_at).toLocaleString()}</td>
                <td>{actor}</td>
                <td className="date">{action}</td>
                <td className="date">
                  {subject?.startsWith("cases/") ? <Link to={`/${subject}`}>{subject}</Link> : subject}
                </td>
                <td className="hint">{inWords(details)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      <Pager paging={paging} page={page} />
    </>
  );
}

function inWords(value: unknown, isInner = false): string {
  if (value === null || typeof value !== "object") return String(value);
  const parts = Array.isArray(value)
    ? value.map((each) => inWords(each, true))
    : Object.entries(value).map(([key, each]) => `${key}: ${inWords(each, true)}`);
  return isInner ? `(${parts.join(", ")})` : parts.join(", ");
}
