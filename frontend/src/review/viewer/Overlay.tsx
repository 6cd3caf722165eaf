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
        .map((mark) => (
          <g key={mark.name} data-look={lookOf(mark)} data-selected={mark.name === selected}>
            <Prediction mark={mark} projection={projection} />
            <Marker
              mark={mark}
              projection={projection}
              isSelected={mark.name === selected}
              isHovered={mark.name === hovered}
            />
          </g>
        ))}
    </svg>
  );
}

/** The 90% region stays around the model's point, with a line to where a person has moved it. */
function Prediction({
  mark: { predicted, region, point, status },
  projection,
}: {
  mark: Mark;
  projection: Projection;
}) {
  if (!predicted) return null;
  const ellipse = region && ellipseOf(region);
  return (
    <g className="prediction" transform={projection.transformAt(predicted)}>
      {ellipse && <ellipse rx={ellipse.rx} ry={ellipse.ry} transform={`rotate(${ellipse.angle})`} />}
      {status === "moved" && point && <line x2={point.x - predicted.x} y2={point.y - predicted.y} />}
    </g>
  );
}

function Marker({
  mark,
  projection,
  isSelected,
  isHovered,
}: {
  mark: Mark;
  projection: Projection;
  isSelected: boolean;
  isHovered: boolean;
}) {
  const point = mark.point ?? mark.predicted;
  if (!point) return null;
  const { x, y } = projection.toScreen(point);
  const isNamed = isSelected || isHovered;
  return (
    <g transform={`translate(${x} ${y})`}>
      {isSelected && <path className="sights" d="M-20 0h8M20 0h-8M0-20v8M0 20v-8" />}
      <g data-landmark={mark.name}>
        <Glyph look={lookOf(mark)} />
      </g>
      <text x="10" y="-8" className={isNamed ? "named" : undefined}>
        {isNamed ? [mark.title, mark.bin && `bin ${mark.bin}`].filter(Boolean).join(" · ") : mark.bin}
      </text>
    </g>
  );
}
