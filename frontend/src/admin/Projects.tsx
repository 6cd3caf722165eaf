import { useQuery, useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { api } from "../api/client";
import { projectsQuery } from "../api/projects";
import { useApiQuery } from "../api/useApiQuery";
import {
  Cell,
  DialogButton,
  EmptyState,
  FileField,
  formatPercent,
  FormDialog,
  getText,
  Loading,
  Row,
  Select,
  Table,
  TextField,
} from "../ui";
import { accountsQuery } from "./Accounts";

export function Projects() {
  const projects = useQuery(projectsQuery);
  const accounts = useQuery(accountsQuery).data ?? [];
  if (!projects.data) return <Loading query={projects} what="The projects" />;
  const membersOf = (slug: string) =>
    accounts.filter(({ disabled, projects }) => !disabled && projects.some((each) => each.slug === slug));
  return (
    <>
      <div className="row spread intro">
        <p className="muted">A project is one protocol, with its members, cases and models.</p>
        <DialogButton label="Add a project…">{(close) => <NewProjectDialog onClose={close} />}</DialogButton>
      </div>
      {projects.data.length === 0 ? (
        <EmptyState title="There is no project yet">
          Add one, then add its people and a token for the PACS.
        </EmptyState>
      ) : (
        <Table
          label="Projects"
          columns={["Project", "Protocol", "Members, besides admins", "Blind reads", "Address for the PACS"]}
        >
          {projects.data.map(({ slug, protocol, blind_share }) => (
            <Row key={slug}>
              <Cell>
                <Link to={`/projects/${slug}`}>{slug}</Link>
              </Cell>
              <Cell>{protocol.title}</Cell>
              <Cell>
                {membersOf(slug)
                  .map(({ name }) => name)
                  .join(", ") || <Link to="/admin/people">Add people</Link>}
              </Cell>
              <Cell>
                {blind_share > 0 ? (
                  formatPercent(blind_share)
                ) : (
                  <Link to={`/projects/${slug}/monitoring`} className="flag">
                    None yet: set a share
                  </Link>
                )}
              </Cell>
              <Cell>
                <code>{`${location.origin}/dicomweb/${slug}`}</code>
              </Cell>
            </Row>
          ))}
        </Table>
      )}
    </>
  );
}

const OWN_FILE = "own file";

function NewProjectDialog({ onClose }: { onClose: () => void }) {
  const queryClient = useQueryClient();
  const builtIn = useApiQuery("/api/v1/protocols", {});
  const [protocol, setProtocol] = useState<string | null>(null);
  const titles = builtIn.data?.items.map(({ name, title }) => [name, title] as const) ?? [];
  async function add(form: FormData) {
    const source =
      protocol === OWN_FILE ? { protocol_yaml: await readText(form.get("file") as File) } : { protocol };
    await api.post("/api/v1/projects", { body: { slug: getText(form, "slug"), ...source } });
    await queryClient.invalidateQueries(projectsQuery);
  }
  return (
    <FormDialog title="Add a project" submit="Add" onSubmit={add} onClose={onClose}>
      <TextField
        label="Name: lower-case letters, digits, - and _"
        name="slug"
        isRequired
        maxLength={63}
        autoCapitalize="none"
      />
      <Select
        label="Protocol, which cannot be changed later"
        name="protocol"
        isRequired
        options={[...titles, [OWN_FILE, "My own, from a YAML file"]]}
        value={protocol}
        onChange={setProtocol}
      />
      {protocol === OWN_FILE && <FileField label="YAML file" name="file" required />}
    </FormDialog>
  );
}

/** `file.text()` would silently replace the accented letters of another encoding. */
async function readText(file: File): Promise<string> {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch (cause) {
    throw new Error(`${file.name} is not UTF-8 text; save it as UTF-8`, { cause });
  }
}
