import { useQuery, useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { unwrap, api } from "../api/client";
import { percent } from "../models/figures";
import { projectsQuery } from "../api/projects";
import { EmptyState, FormDialog, getText, Loading } from "../ui";
import { accountsQuery } from "./Accounts";

export function Projects() {
  const projects = useQuery(projectsQuery);
  const accounts = useQuery(accountsQuery).data ?? [];
  const [isAdding, setAdding] = useState(false);
  if (!projects.data) return <Loading query={projects} what="The projects" />;
  const membersOf = (slug: string) =>
    accounts.filter(({ disabled, projects }) => !disabled && projects.some((each) => each.slug === slug));
  return (
    <>
      <div className="row spread intro">
        <p className="muted">A project is one protocol, with its members, cases and models.</p>
        <button onClick={() => setAdding(true)}>Add a project…</button>
      </div>
      {projects.data.length === 0 ? (
        <EmptyState title="There is no project yet">
          Add one, then add its people and a token for the PACS.
        </EmptyState>
      ) : (
        <table className="records">
          <thead>
            <tr>
              <th>Project</th>
              <th>Protocol</th>
              <th>Members, besides admins</th>
              <th>Blind reads</th>
              <th>Address for the PACS</th>
            </tr>
          </thead>
          <tbody>
            {projects.data.map(({ slug, protocol, blind_share }) => (
              <tr key={slug}>
                <th scope="row">
                  <Link to={`/projects/${slug}`}>{slug}</Link>
                </th>
                <td>{protocol.title}</td>
                <td>
                  {membersOf(slug)
                    .map(({ name }) => name)
                    .join(", ") || <Link to="/admin/people">Add people</Link>}
                </td>
                <td>
                  {blind_share > 0 ? (
                    percent(blind_share)
                  ) : (
                    <Link to={`/projects/${slug}/monitoring`} className="flag">
                      None yet: set a share
                    </Link>
                  )}
                </td>
                <td>
                  <code>{`${location.origin}/dicomweb/${slug}`}</code>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {isAdding && <NewProject onClose={() => setAdding(false)} />}
    </>
  );
}

const OWN_FILE = "own file";

function NewProject({ onClose }: { onClose: () => void }) {
  const queries = useQueryClient();
  const builtIn = useQuery({ queryKey: ["protocols"], queryFn: () => unwrap(api.GET("/api/v1/protocols")) });
  const [protocol, setProtocol] = useState("");
  async function add(form: FormData) {
    const source =
      protocol === OWN_FILE ? { protocol_yaml: await readText(form.get("file") as File) } : { protocol };
    await unwrap(api.POST("/api/v1/projects", { body: { slug: getText(form, "slug"), ...source } }));
    await queries.invalidateQueries(projectsQuery);
  }
  return (
    <FormDialog title="Add a project" submit="Add" onSubmit={add} onClose={onClose}>
      <label className="field">
        Name: lower-case letters, digits, - and _
        <input name="slug" required maxLength={63} autoCapitalize="none" />
      </label>
      <label className="field">
        Protocol, which cannot be changed later
        <select required value={protocol} onChange={(event) => setProtocol(event.target.value)}>
          <option value="">Choose…</option>
          {builtIn.data?.items.map(({ name, title }) => (
            <option key={name} value={name}>
              {title}
            </option>
          ))}
          <option value={OWN_FILE}>My own, from a YAML file</option>
        </select>
      </label>
      {protocol === OWN_FILE && (
        <label className="field">
          YAML file
          <input name="file" type="file" required />
        </label>
      )}
    </FormDialog>
  );
}

/** `file.text()` would silently put marks in place of another encoding's accents. */
async function readText(file: File): Promise<string> {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch (cause) {
    throw new Error(`${file.name} is not UTF-8 text; save it as UTF-8`, { cause });
  }
}
