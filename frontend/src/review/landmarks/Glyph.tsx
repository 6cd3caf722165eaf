import type { Mark } from "./marks";

/** Each state has a shape of its own, and each shape leaves the point itself uncovered. */
const SHAPES = {
  waiting: "M0-8 8 0 0 8-8 0Z",
  unchecked: "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
  checked: "M-5-5H5V5H-5Z",
  absent: "M-5-5 5 5M5-5-5 5",
};

export type Look = keyof typeof SHAPES;

export function lookOf({ status, required }: Mark): Look {
  if (status === "unchecked") return required ? "waiting" : "unchecked";
  return status === "not_visible" ? "absent" : "checked";
}

export function Glyph({ look }: { look: Look }) {
  return (
    <g className="glyph" data-look={look}>
      <path className="halo" d={SHAPES[look]} />
      <path d={SHAPES[look]} />
      <circle r="1" />
    </g>
  );
}

export function GlyphIcon({ look }: { look: Look }) {
  return (
    <svg className="glyph-icon" viewBox="-10 -10 20 20" aria-hidden>
      <Glyph look={look} />
    </svg>
  );
}
