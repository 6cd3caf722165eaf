import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { unwrap, api, WHOLE_LIST } from "../api/client";
import type { Caller } from "../api/types";
import { projectKey } from "../api/projects";
import { FormDialog, getText, Loading } from "../ui";
import { OWN_TITLE, TitleField } from "./TitleField";

export function Callers({ slug }: { slug: string }) {
  const path = { slug };
  const callers = useQuery({
    queryKey: [...projectKey(slug), "callers"],
    queryFn: () =>
      unwrap(api.GET("/api/v1/projects/{slug}/callers", { params: { path, query: WHOLE_LIST } })),
  });
  const [isAdding, setAdding] = useState(false);
  const [removing, setRemoving] = useState<Caller>();

  async function add(form: FormData) {
    const body = {
      calling_title: getText(form, "calling_title"),
      called_title: getText(form, "called_title"),
      network: getText(form, "network"),
    };
    await unwrap(api.POST("/api/v1/projects/{slug}/callers", { params: { path }, body }));
    await callers.refetch();
  }

  async function remove({ id }: Caller) {
    await unwrap(api.DELETE("/api/v1/callers/{caller_id}", { params: { path: { caller_id: id } } }));
    await callers.refetch();
  }

  if (!callers.data) return <Loading query={callers} what="The callers" />;
  const { items, port } = callers.data;
  return (
    <section className="card stack" aria-label="Images in">
      <div className="row spread">
        <h2>Images in</h2>
        <button onClick={() => setAdding(true)}>Allow a caller…</button>
      </div>
      <p>
        By DICOMweb, at <code>{`${location.origin}/dicomweb/${slug}`}</code>, with a{" "}
        <Link to="/admin/tokens">sender's token</Link>.
      </p>
      {port === null ? (
        <p className="muted">
          C-STORE is off. Start the server with <code>--dicom-port 11112</code> to turn it on.
        </p>
      ) : (
        <p>
          By C-STORE, on port {port}, from the callers that you allow.{" "}
          {items.length === 0 && "There is none yet. "}
          <Link to="/admin/audit">The audit trail</Link> lists those that were turned away.
        </p>
      )}
      {items.length > 0 && (
        <table>
          <tbody>
            {items.map((caller) => (
              <tr key={caller.id}>
                <th scope="row">{caller.calling_title}</th>
                <td>{caller.called_title}</td>
                <td>{caller.network}</td>
                <td className="actions">
                  <button aria-label={`Remove ${caller.calling_title}`} onClick={() => setRemoving(caller)}>
                    Remove…
                  </button>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {isAdding && (
        <FormDialog title="Allow a caller" submit="Allow" onSubmit={add} onClose={() => setAdding(false)}>
          <div className="pair">
            <TitleField label="Its AE title" name="calling_title" />
            <TitleField label="The title that it calls" name="called_title" value={OWN_TITLE} />
          </div>
          <label className="field">
            Its IP address, or a network as ADDRESS/BITS
            <input name="network" required maxLength={100} autoComplete="off" />
          </label>
          <p className="hint">To feed several projects, a PACS calls another title for each.</p>
        </FormDialog>
      )}
      {removing && (
        <FormDialog
          title={`Remove ${removing.calling_title}?`}
          submit="Remove"
          onSubmit={() => remove(removing)}
          onClose={() => setRemoving(undefined)}
        >
          <p>Its next image will be refused. What it has sent stays.</p>
        </FormDialog>
      )}
    </section>
  );
}
