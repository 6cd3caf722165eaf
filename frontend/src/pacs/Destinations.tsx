import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { unwrap, api, WHOLE_LIST } from "../api/client";
import type { Destination } from "../api/types";
import { useProjectAction } from "../models/useProjectAction";
import { projectKey } from "../api/projects";
import { FormDialog, Loading, SecretNotice, toSentence } from "../ui";
import { DestinationDialog, KINDS } from "./DestinationDialog";

export function Destinations({ slug }: { slug: string }) {
  const params = { path: { slug }, query: WHOLE_LIST };
  const destinations = useQuery({
    queryKey: [...projectKey(slug), "destinations"],
    queryFn: async () => (await unwrap(api.GET("/api/v1/projects/{slug}/destinations", { params }))).items,
  });
  const [editing, setEditing] = useState<Destination | "new">();
  const [signingKey, setSigningKey] = useState<string>();
  // A test says nothing of settings that were saved after it.
  const [saves, setSaves] = useState(0);
  if (!destinations.data) return <Loading query={destinations} what="The destinations" />;
  return (
    <section className="card stack" aria-label="Results out">
      <div className="row spread">
        <h2>Results out</h2>
        <button onClick={() => setEditing("new")}>Add a destination…</button>
      </div>
      <p className="muted">
        Each signature sends a structured report and a presentation state to every PACS here, and tells every
        webhook. {destinations.data.length === 0 && "There is none yet."}
      </p>
      {signingKey && <SecretNotice what="signing key" secret={signingKey} />}
      {destinations.data.length > 0 && (
        <table>
          <tbody>
            {destinations.data.map((each) => (
              <Row
                key={each.id}
                slug={slug}
                destination={each}
                saves={saves}
                onChange={() => setEditing(each)}
              />
            ))}
          </tbody>
        </table>
      )}
      {editing && (
        <DestinationDialog
          slug={slug}
          destination={editing === "new" ? undefined : editing}
          onSaved={(key) => {
            if (key) setSigningKey(key);
            setSaves(saves + 1);
            return destinations.refetch();
          }}
          onClose={() => setEditing(undefined)}
        />
      )}
    </section>
  );
}

interface RowProps {
  slug: string;
  destination: Destination;
  saves: number;
  onChange: () => void;
}

function Row({ slug, destination: { id, name, target, switched_off }, saves, onChange }: RowProps) {
  const [isAsking, setAsking] = useState(false);
  const params = { path: { destination_id: id } };
  const test = useMutation({
    mutationFn: async () => ({
      ...(await unwrap(api.POST("/api/v1/destinations/{destination_id}/test", { params }))),
      saves,
    }),
  });
  const remove = useProjectAction(slug, () =>
    unwrap(api.DELETE("/api/v1/destinations/{destination_id}", { params })),
  );
  const trial = test.data?.saves === saves ? test.data : undefined;
  return (
    <tr>
      <th scope="row">{name}</th>
      <td className="date">{KINDS[target.kind]}</td>
      <td className="muted">
        {target.kind === "dimse"
          ? `${target.called_title} at ${target.host}, port ${target.port}`
          : target.url}
        {switched_off && (
          <p className="bad">Switched off, since it wants no more events. Save it again to switch it on.</p>
        )}
      </td>
      <td aria-live="polite">
        {test.isPending && "Testing…"}
        {test.error && <span className="bad">{toSentence(test.error.message)}</span>}
        {trial && (
          <span className={trial.works ? "good" : "bad"}>
            {trial.works ? "Works" : "Does not work"}: {trial.detail}.
          </span>
        )}
      </td>
      <td className="actions">
        <button aria-label={`Test ${name}`} onClick={() => test.isPending || test.mutate()}>
          Test
        </button>
        <button aria-label={`Change ${name}`} onClick={onChange}>
          Change…
        </button>
        <button aria-label={`Remove ${name}`} onClick={() => setAsking(true)}>
          Remove…
        </button>
        {isAsking && (
          <FormDialog
            title={`Remove ${name}?`}
            submit="Remove"
            onSubmit={() => remove.mutateAsync()}
            onClose={() => setAsking(false)}
          >
            <p>It gets nothing more, not even the deliveries that still wait for it.</p>
          </FormDialog>
        )}
      </td>
    </tr>
  );
}
