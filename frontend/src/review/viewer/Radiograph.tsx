import { useLayoutEffect, useMemo, useRef, useState } from "react";
import type { Levels } from "./Levels";
import { Painter } from "./Painter";
import type { Projection } from "./projection";
import { greyTable, type Shading } from "./shading";

export interface Pixels {
  levels: Levels;
  shading: Shading;
}

/** Fills its parent, which must be as large as the projection's viewer. */
export function Radiograph({
  levels,
  shading,
  projection,
  label,
  density = devicePixelRatio,
}: Pixels & { projection: Projection; label: string; density?: number }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [painter] = useState(() => new Painter());
  const table = useMemo(() => greyTable(levels, shading), [levels, shading]);
  // Before the browser draws, so that the points never slide over the image.
  useLayoutEffect(() => {
    if (canvas.current) painter.paint(canvas.current, levels, table, projection, density);
  }, [painter, levels, table, projection, density]);
  return <canvas ref={canvas} className="radiograph" role="img" aria-label={label} />;
}
