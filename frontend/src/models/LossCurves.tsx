import { lazy, Suspense } from "react";
import type { Curves } from "./types";

const LossChart = lazy(() => import("./LossChart"));

/** A chart for each stage, since their losses are in different units. */
export function LossCurves({ curves }: { curves: Curves }) {
  return (
    <div className="curves">
      {Object.entries(curves).map(([stage, points]) => (
        <figure key={stage}>
          <figcaption className="hint">{stage}: loss by step</figcaption>
          <Suspense>
            <LossChart stage={stage} points={points} />
          </Suspense>
        </figure>
      ))}
    </div>
  );
}
