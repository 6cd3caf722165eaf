import type { Project, Schemas } from "../api/types";
import { useApiQuery } from "../api/useApiQuery";
import { landmarkTitle } from "../cases/landmarks";
import { EmptyState, FigureTable, formatMm, Loading, Page, pluralise } from "../ui";
import { formatCount, formatInterval } from "./format";
import "./monitoring.css";

export function AgreementPage({ project: { slug, protocol } }: { project: Project }) {
  const query = useApiQuery("/api/v1/projects/{slug}/agreement", { path: { slug } });
  const { data } = query;
  const columns = ["Pairs", "Mean distance", `Within ${protocol.tolerance_mm} mm (95% interval)`];
  return (
    <Page
      title="Agreement"
      slug={slug}
      subtitle="How closely blind readers agree with a colleague, and with the model. Second opinions are asked on hard cases, so readers usually agree better than they do here."
    >
      {!data ? (
        <Loading query={query} what="Agreement" />
      ) : data.second_opinions + data.blind_reads === 0 ? (
        <EmptyState title="Nothing has been read blind yet">
          Ask for a second opinion on a case, or have an admin set a share of blind reads under Monitoring.
        </EmptyState>
      ) : (
        <FigureTable
          label="Agreement by landmark"
          className="agreement"
          groups={[
            `Two readers · ${pluralise(data.second_opinions, "second opinion")}`,
            `A reader and the model · ${pluralise(data.blind_reads, "blind read")}`,
          ]}
          columns={["Landmark", ...columns, ...columns]}
          rows={[data.overall, ...data.landmarks].map(({ name, readers, model }) => [
            name === null ? <b>All landmarks</b> : landmarkTitle(protocol, name),
            ...toCells(readers),
            ...toCells(model),
          ])}
        />
      )}
    </Page>
  );
}

const toCells = ({ pairs, mean_mm, within_tolerance: within }: Schemas["Closeness"]) => [
  formatCount(pairs),
  formatMm(mean_mm),
  <>
    {formatInterval(within)} {within && <meter aria-hidden value={within.value} />}
  </>,
];
