import type { Project } from "../api/types";
import { Callers } from "./Callers";
import { Deliveries } from "./Deliveries";
import { Destinations } from "./Destinations";
import "./pacs.css";

export function PacsPage({ project: { slug } }: { project: Project }) {
  return (
    <div className="page pacs">
      <title>{`PACS · ${slug} · Trigpoint`}</title>
      <h1>PACS</h1>
      <Callers slug={slug} />
      <Destinations slug={slug} />
      <Deliveries slug={slug} />
    </div>
  );
}
