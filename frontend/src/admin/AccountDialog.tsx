import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { unwrap, api } from "../api/client";
import type { Account } from "../api/types";
import { projectsQuery } from "../api/projects";
import { FormDialog, getText } from "../ui";

type Role = Account["role"];

const ROLES: Record<Role, string> = {
  sender: "sender: posts images, and nothing else",
  monitor: "monitor: reads the metrics, and nothing else",
  viewer: "viewer: reads",
  reviewer: "reviewer: reads, uploads, reviews and signs",
  admin: "admin: everything, in every project",
};
const FOR_PROGRAMS = ["sender", "monitor"];

interface Props {
  kind: "person" | "token";
  /** With none, it adds one. */
  account: Account | undefined;
  onSecret: (token: string) => void;
  onSaved: () => Promise<unknown>;
  onClose: () => void;
}

export function AccountDialog({ kind, account, onSecret, onSaved, onClose }: Props) {
  const isToken = kind === "token";
  const allProjects = useQuery(projectsQuery).data;
  const [role, setRole] = useState<Role>(account?.role ?? (isToken ? "sender" : "reviewer"));
  const [projects, setProjects] = useState(account?.projects.map(({ slug }) => slug) ?? []);

  async function save(form: FormData) {
    const [name, password] = [getText(form, "name"), getText(form, "password")];
    if (account) {
      const body = { role, projects, disabled: form.has("disabled"), password: password || null };
      await unwrap(
        api.PATCH("/api/v1/accounts/{account_id}", { params: { path: { account_id: account.id } }, body }),
      );
    } else if (isToken)
      onSecret((await unwrap(api.POST("/api/v1/tokens", { body: { name, role, projects } }))).token);
    else await unwrap(api.POST("/api/v1/users", { body: { name, role, projects, password } }));
    await onSaved();
  }

  return (
    <FormDialog
      title={account ? `Change ${account.name}` : `Add a ${kind}`}
      submit={account ? "Save" : "Add"}
      onSubmit={save}
      onClose={onClose}
    >
      {!account && (
        <label className="field">
          Name
          <input name="name" required maxLength={200} autoComplete="off" />
        </label>
      )}
      <label className="field">
        Role
        <select value={role} onChange={(event) => setRole(event.target.value as Role)}>
          {Object.entries(ROLES).map(
            ([value, label]) =>
              (isToken || !FOR_PROGRAMS.includes(value)) && (
                <option key={value} value={value}>
                  {label}
                </option>
              ),
          )}
        </select>
      </label>
      {role !== "admin" && role !== "monitor" && (
        <fieldset className="row">
          <legend>Projects</legend>
          {allProjects?.map(({ slug }) => (
            <label key={slug} className="choice">
              <input
                type="checkbox"
                checked={projects.includes(slug)}
                onChange={({ target }) =>
                  setProjects(target.checked ? [...projects, slug] : projects.filter((each) => each !== slug))
                }
              />
              {slug}
            </label>
          ))}
          {allProjects?.length === 0 && <p className="muted">There is none yet.</p>}
        </fieldset>
      )}
      {!isToken && (
        <label className="field">
          {account ? "New password, or empty to keep the old" : "Password, of 8 characters or more"}
          <input
            name="password"
            type="password"
            minLength={8}
            required={!account}
            autoComplete="new-password"
          />
        </label>
      )}
      {account && (
        <label className="choice">
          <input name="disabled" type="checkbox" defaultChecked={account.disabled} />
          {isToken ? "Revoke this token for good" : "Disabled: cannot log in"}
        </label>
      )}
    </FormDialog>
  );
}
