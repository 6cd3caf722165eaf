import type { Measurement, Protocol } from "../../api/types";
import type { Mark } from "../landmarks/marks";
import { Segment } from "../viewer/Overlay";
import type { Projection } from "../viewer/projection";
import { pointsOf } from "./intervals";
import { linesOf } from "./measure";

interface Props {
  protocol: Protocol;
  marks: Mark[];
  projection: Projection;
  stressed: Measurement[];
}

const CLEARANCE = 14;

/** Each line once. It stops short of its points, since a line through a point makes it look right. */
export function Tracing({ protocol, marks, projection, stressed }: Props) {
  const points = pointsOf(marks);
  const lines = (measurements: Measurement[]) =>
    new Map(
      measurements.flatMap(({ value }) => linesOf(value)).map((line) => [line.toSorted().join("\n"), line]),
    );
  const strong = lines(stressed);
  return (
    <g className="tracing">
      {[...lines(protocol.measurements)].map(([key, [first, second]]) => {
        const [from, to] = [points.get(first), points.get(second)];
        if (!from || !to) return null;
        const [x, y] = [to.x - from.x, to.y - from.y];
        const gap = Math.min(CLEARANCE / Math.hypot(x * projection.scale.x, y * projection.scale.y), 0.5);
        const along = (share: number) => ({ x: from.x + share * x, y: from.y + share * y });
        return (
          <g key={key} data-stressed={strong.has(key)}>
            <Segment from={along(gap)} to={along(1 - gap)} projection={projection} />
          </g>
        );
      })}
    </g>
  );
}
