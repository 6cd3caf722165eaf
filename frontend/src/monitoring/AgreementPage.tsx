import { useQuery } from "@tanstack/react-query";
import { unwrap, api } from "../api/client";
import type { Project } from "../api/types";
import { projectKey } from "../api/projects";
import { landmarkTitle } from "../cases/landmarks";
import { EmptyState, Loading, pluralise } from "../ui";
import type { Closeness } from "./types";
import { count, millimetres, orDash, withInterval } from "./wording";
import "./monitoring.css";

export function AgreementPage({ project: { slug, protocol } }: { project: Project }) {
  const found = useQuery({
    queryKey: [...projectKey(slug), "agreement"],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{slug}/agreement", { params: { path: { slug } } })),
  });
  const { data } = found;
  const columns = ["Pairs", "Mean distance", `Within ${protocol.tolerance_mm} mm (95% interval)`];
  return (
    <div className="page monitoring">
      <title>{`Agreement · ${slug} · Trigpoint`}</title>
      <div>
        <h1>Agreement</h1>
        <p className="muted">
          How closely blind readers agree with a colleague, and with the model. Second opinions are asked on
          hard cases, so readers usually agree better than they do here.
        </p>
      </div>
      {!data ? (
        <Loading query={found} what="Agreement" />
      ) : data.second_opinions + data.blind_reads === 0 ? (
        <EmptyState title="Nothing has been read blind yet">
          Ask for a second opinion on a case, or have an admin set a share of blind reads under Monitoring.
        </EmptyState>
      ) : (
        <table className="figures agreement" aria-label="Agreement by landmark">
          <thead>
            <tr>
              <th rowSpan={2}>Landmark</th>
              <th colSpan={3}>Two readers · {pluralise(data.second_opinions, "second opinion")}</th>
              <th colSpan={3}>A reader and the model · {pluralise(data.blind_reads, "blind read")}</th>
            </tr>
            <tr>
              {[...columns, ...columns].map((column, index) => (
                <th key={index}>{column}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {[data.overall, ...data.landmarks].map(({ name, readers, model }) => (
              <tr key={name}>
                <th scope="row">{name === null ? <b>All landmarks</b> : landmarkTitle(protocol, name)}</th>
                <Cells closeness={readers} />
                <Cells closeness={model} />
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </div>
  );
}

function Cells({ closeness: { pairs, mean_mm, within_tolerance: within } }: { closeness: Closeness }) {
  return (
    <>
      <td>{count(pairs)}</td>
      <td>{orDash(mean_mm, millimetres)}</td>
      <td>
        {withInterval(within)} {within && <meter aria-hidden value={within.value} />}
      </td>
    </>
  );
}
