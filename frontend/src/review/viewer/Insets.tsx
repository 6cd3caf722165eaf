import { useMemo } from "react";
import type { Point } from "../../api/types";
import { fitted, Projection, within } from "./projection";
import { type Pixels, Radiograph } from "./Radiograph";

interface Props {
  pixels: Pixels;
  projection: Projection;
}

const LOUPE_POWER = 2.5;
const shortSide = ({ viewer }: Projection) => Math.min(viewer.width, viewer.height);

/** Beside the dragged point, and clear of the finger that may be covering it. */
export function Loupe({ pixels, projection, point }: Props & { point: Point }) {
  const side = 4 * Math.round(shortSide(projection) / 14);
  const { x, y } = projection.toScreen(point);
  const gap = side / 4;
  const left = Math.round(x > side + gap ? x - side - gap : x + gap);
  const top = Math.round(within(y - side - gap, 0, projection.viewer.height - side));
  const magnified = projection.magnified({ width: side, height: side }, point, LOUPE_POWER);
  return (
    <div className="inset loupe" style={{ left, top, width: side, height: side }}>
      <Radiograph {...pixels} projection={magnified} label="Loupe" />
      <svg viewBox="-50 -50 100 100" aria-hidden>
        <path className="halo" d="M-16 0h12M16 0h-12M0-16v12M0 16v-12" />
        <path className="sights" d="M-16 0h12M16 0h-12M0-16v12M0 16v-12" />
      </svg>
    </div>
  );
}

/** Where the close-up lies in the whole image. A point on the wrong structure looks fine from near. */
export function Overview({ pixels, projection }: Props) {
  const { picture, viewer, scale } = projection;
  const shape = Math.sqrt((picture.width * scale.x) / (picture.height * scale.y));
  const width = Math.round((shortSide(projection) / 6) * within(shape, 0.6, 1.6));
  const height = Math.round(shortSide(projection) / 6 / within(shape, 0.6, 1.6));
  const whole = useMemo(
    () => new Projection(picture, { width, height }, fitted(picture)),
    [picture, width, height],
  );
  const first = whole.toScreen(projection.toImage({ x: 0, y: 0 }));
  const last = whole.toScreen(projection.toImage({ x: viewer.width, y: viewer.height }));
  return (
    <div className="inset overview" style={{ width, height }}>
      <Radiograph {...pixels} projection={whole} label="Overview" />
      <svg aria-hidden>
        <rect {...first} width={last.x - first.x} height={last.y - first.y} />
      </svg>
    </div>
  );
}
