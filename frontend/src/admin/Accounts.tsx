import { queryOptions, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { unwrap, api, WHOLE_LIST } from "../api/client";
import type { Account } from "../api/types";
import { EmptyState, formatDateTime, Loading, SecretNotice } from "../ui";
import { AccountDialog } from "./AccountDialog";

export const accountsQuery = queryOptions({
  queryKey: ["accounts"],
  queryFn: async () => (await unwrap(api.GET("/api/v1/accounts", { params: { query: WHOLE_LIST } }))).items,
});

const WORDS = {
  person: { intro: "People log in with a password.", off: "Disabled" },
  token: { intro: "A token lets a program in. A PACS needs the role sender.", off: "Revoked" },
};

export function Accounts({ kind }: { kind: keyof typeof WORDS }) {
  const accounts = useQuery(accountsQuery);
  const [editing, setEditing] = useState<Account | "new">();
  const [secret, setSecret] = useState<string>();
  if (!accounts.data) return <Loading query={accounts} what="The accounts" />;
  const listed = accounts.data.filter(({ is_program }) => is_program === (kind === "token"));
  return (
    <>
      <div className="row spread intro">
        <p className="muted">{WORDS[kind].intro}</p>
        <button onClick={() => setEditing("new")}>Add a {kind}…</button>
      </div>
      {secret && <SecretNotice what="token" secret={secret} />}
      {listed.length === 0 ? (
        <EmptyState title={`There is no ${kind} yet`}>
          Add one for each program that sends images or reads results.
        </EmptyState>
      ) : (
        <table className="records">
          <thead>
            <tr>
              <th>Name</th>
              <th>Role</th>
              <th>Projects</th>
              <th>Added</th>
              <th className="actions">Access</th>
            </tr>
          </thead>
          <tbody>
            {listed.map((account) => (
              <tr key={account.id}>
                <th scope="row">
                  {account.name} {account.disabled && <span className="badge">{WORDS[kind].off}</span>}
                </th>
                <td>{account.role}</td>
                <td>
                  {account.role === "admin"
                    ? "all"
                    : account.projects.map(({ slug }) => slug).join(", ") || "none"}
                </td>
                <td className="muted date">{formatDateTime(account.created_at)}</td>
                <td className="actions">
                  {!(account.is_program && account.disabled) && (
                    <button aria-label={`Change ${account.name}`} onClick={() => setEditing(account)}>
                      Change…
                    </button>
                  )}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {editing && (
        <AccountDialog
          kind={kind}
          account={editing === "new" ? undefined : editing}
          onSecret={setSecret}
          onSaved={accounts.refetch}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}
