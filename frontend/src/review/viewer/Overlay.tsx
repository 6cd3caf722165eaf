import type { PropsWithChildren } from "react";
import type { Point } from "../../api/types";
import { Glyph, lookOf } from "../landmarks/Glyph";
import type { Mark } from "../landmarks/marks";
import { ellipseOf, type Projection } from "./projection";

interface Props {
  marks: Mark[];
  projection: Projection;
  selected?: string;
  /** What is written beside a point. */
  labelOf: (mark: Mark) => string | number | null;
}

const SIGHTS = "M-22 0h9M22 0h-9M0-22v9M0 22v-9";
const CORNER = { x: -0.5, y: -0.5 };

/** Drawn in screen pixels, so that points keep their size at any zoom. The list says the same in words. */
export function Overlay({ marks, projection, selected, labelOf, children }: PropsWithChildren<Props>) {
  const { picture, scale } = projection;
  const onTop = (mark: Mark) => Number(mark.name === selected);
  return (
    <svg className="overlay" aria-hidden>
      <rect
        className="image-edge"
        {...projection.toScreen(CORNER)}
        width={picture.width * scale.x}
        height={picture.height * scale.y}
      />
      {children}
      {marks
        .toSorted((one, other) => onTop(one) - onTop(other))
        .map((mark) => {
          const isSelected = mark.name === selected;
          const point = mark.point ?? mark.predicted;
          return (
            <g key={mark.name} data-look={lookOf(mark)} data-selected={isSelected}>
              {isSelected && <Prediction mark={mark} projection={projection} />}
              {point && (
                <At point={point} projection={projection}>
                  <g data-landmark={mark.name}>
                    <Glyph look={lookOf(mark)} />
                  </g>
                  {isSelected && <path className="halo" d={SIGHTS} />}
                  {isSelected && <path className="sights" d={SIGHTS} />}
                  <text x="10" y="-8">
                    {labelOf(mark)}
                  </text>
                </At>
              )}
            </g>
          );
        })}
    </svg>
  );
}

/** The 90% region stays around the model's point, with a line to where a person has moved it. */
function Prediction({ mark, projection }: { mark: Mark; projection: Projection }) {
  const { predicted, region, point, status } = mark;
  if (!predicted) return null;
  const ellipse = region && ellipseOf(region);
  const shape = ellipse && { rx: ellipse.rx, ry: ellipse.ry, transform: `rotate(${ellipse.angle})` };
  return (
    <g className="prediction" transform={projection.transformAt(predicted)}>
      {shape && <ellipse className="halo" {...shape} />}
      {shape && <ellipse className="region" {...shape} />}
      {status === "moved" && point && <line x2={point.x - predicted.x} y2={point.y - predicted.y} />}
    </g>
  );
}

export function At({
  point,
  projection,
  children,
}: PropsWithChildren<{ point: Point; projection: Projection }>) {
  const { x, y } = projection.toScreen(point);
  return <g transform={`translate(${x} ${y})`}>{children}</g>;
}

export function Segment({ from, to, projection }: { from: Point; to: Point; projection: Projection }) {
  const [start, end] = [projection.toScreen(from), projection.toScreen(to)];
  return <line x1={start.x} y1={start.y} x2={end.x} y2={end.y} />;
}
