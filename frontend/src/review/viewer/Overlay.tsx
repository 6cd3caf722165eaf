import type { PropsWithChildren } from "react";
import { Glyph, lookOf } from "../landmarks/Glyph";
import type { Mark } from "../landmarks/marks";
import { ellipseOf, type Projection } from "./projection";

interface Props {
  marks: Mark[];
  selected: string | undefined;
  hovered: string | undefined;
  projection: Projection;
}

/** Drawn in screen pixels, so that points keep their size at any zoom. The list says the same in words. */
export function Overlay({ marks, selected, hovered, projection }: Props) {
  const onTop = (mark: Mark) => Number(mark.name === selected);
  return (
    <svg className="overlay" aria-hidden>
      {marks
        .toSorted((one, other) => onTop(one) - onTop(other))
        .map((mark) => {
          const isSelected = mark.name === selected;
          // The selected point's name would cover the very anatomy that is being judged.
          const label = mark.name === hovered && !isSelected ? mark.title : mark.bin;
          return (
            <g key={mark.name} data-look={lookOf(mark)} data-selected={isSelected}>
              <Prediction mark={mark} projection={projection} />
              <Marker mark={mark} projection={projection}>
                {isSelected && <path className="sights" d="M-20 0h8M20 0h-8M0-20v8M0 20v-8" />}
                <text x="10" y="-8">
                  {label}
                </text>
              </Marker>
            </g>
          );
        })}
    </svg>
  );
}

interface Drawn {
  mark: Mark;
  projection: Projection;
}

/** The 90% region stays around the model's point, with a line to where a person has moved it. */
function Prediction({ mark: { predicted, region, point, status }, projection }: Drawn) {
  if (!predicted) return null;
  const ellipse = region && ellipseOf(region);
  return (
    <g className="prediction">
      <g transform={projection.transformAt(predicted)}>
        {ellipse && <ellipse rx={ellipse.rx} ry={ellipse.ry} transform={`rotate(${ellipse.angle})`} />}
        {status === "moved" && point && <line x2={point.x - predicted.x} y2={point.y - predicted.y} />}
      </g>
    </g>
  );
}

function Marker({ mark, projection, children }: PropsWithChildren<Drawn>) {
  const point = mark.point ?? mark.predicted;
  if (!point) return null;
  const { x, y } = projection.toScreen(point);
  return (
    <g transform={`translate(${x} ${y})`}>
      <g data-landmark={mark.name}>
        <Glyph look={lookOf(mark)} />
      </g>
      {children}
    </g>
  );
}
