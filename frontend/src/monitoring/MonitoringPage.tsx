import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { unwrap, api } from "../api/client";
import type { Project } from "../api/types";
import { projectKey } from "../api/projects";
import { EmptyState, Loading } from "../ui";
import { BlindShare } from "./BlindShare";
import { Plots } from "./Plots";
import { ScannerTable } from "./ScannerTable";
import type { Monitoring, Period } from "./types";
import { Warnings } from "./Warnings";
import { count, scannerName, withInterval } from "./wording";
import "./monitoring.css";

const SPANS = { 28: "Four weeks, by day", 91: "A quarter, by week", 360: "A year, by 30 days" };

export function MonitoringPage({ project }: { project: Project }) {
  const { slug } = project;
  const [days, setDays] = useState(91);
  const [scanner, setScanner] = useState<string | null>(null);
  const found = useQuery({
    queryKey: [...projectKey(slug), "monitoring", days, project.active_release, project.calibration_in_doubt],
    queryFn: () =>
      unwrap(api.GET("/api/v1/projects/{slug}/monitoring", { params: { path: { slug }, query: { days } } })),
    placeholderData: keepPreviousData,
    refetchInterval: 30_000,
  });
  const { data } = found;
  const choices = data ? [data.overall, ...data.scanners] : [];
  const chosen = choices.find((each) => each.scanner === scanner) ?? choices[0];

  return (
    <div className="page monitoring">
      <title>{`Monitoring · ${slug} · Trigpoint`}</title>
      <div className="row spread">
        <div>
          <h1>Monitoring</h1>
          <p className="muted">Whether the model can still be trusted as far as it says.</p>
        </div>
        <div className="row">
          <select
            aria-label="Scanner"
            value={chosen ? choices.indexOf(chosen) : 0}
            onChange={({ target }) => setScanner(choices[Number(target.value)]?.scanner ?? null)}
          >
            {choices.map((each, index) => (
              <option key={index} value={index}>
                {scannerName(each.scanner)}
              </option>
            ))}
          </select>
          <select aria-label="Time" value={days} onChange={({ target }) => setDays(Number(target.value))}>
            {Object.entries(SPANS).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </div>
      </div>
      {data && <Warnings project={project} warnings={data.warnings} />}
      <div className="cards">
        <BlindShare project={project} />
        {data && chosen && <Missed whole={chosen.whole} monitoring={data} />}
      </div>
      {!data && <Loading query={found} what="Monitoring" />}
      {data?.scanners.length === 0 && (
        <EmptyState title="Nothing to plot yet">
          Plots appear once cases are predicted or signed in this time.
        </EmptyState>
      )}
      {data && chosen && data.scanners.length > 0 && (
        <>
          <Plots monitoring={data} chosen={chosen} />
          <ScannerTable series={data.scanners.length > 1 ? choices : data.scanners} />
        </>
      )}
    </div>
  );
}

function Missed({ whole, monitoring }: { whole: Period; monitoring: Monitoring }) {
  return (
    <section className="card stack" aria-label="Estimate">
      <h2>Errors over {monitoring.gross_mm} mm that pass unflagged</h2>
      {whole.missed ? (
        <>
          <dl>
            <dt>Of all points</dt>
            <dd>{withInterval(whole.missed)}</dd>
            <dt>Of all such errors</dt>
            <dd>{withInterval(whole.missed_of_gross)}</dd>
            <dt>In the cases not read blind</dt>
            <dd>{withInterval(whole.passed, count)}</dd>
          </dl>
          <p className="hint">
            Estimates with 95% intervals. Blind reads in this time: {count(whole.blind_reads)}.
          </p>
        </>
      ) : (
        <p className="muted">Not known: no blind read has been signed for a case of this time.</p>
      )}
    </section>
  );
}
