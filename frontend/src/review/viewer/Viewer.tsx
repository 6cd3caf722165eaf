import type { Ref } from "react";
import type { Point } from "../../api/types";
import { Loading } from "../../ui";
import { isWaiting } from "../landmarks/marks";
import { Tracing } from "../measurements/Tracing";
import { OpinionPoints } from "../opinions/Opinions";
import type { Review } from "../useReview";
import { Corners } from "./Corners";
import { Loupe, Overview } from "./Insets";
import { At, Overlay, Segment } from "./Overlay";
import type { Projection } from "./projection";
import { Radiograph } from "./Radiograph";
import { useGestures } from "./useGestures";
import type { Viewport } from "./useViewport";
import "./viewer.css";

interface Props {
  review: Review;
  viewport: Viewport;
  ref: Ref<HTMLDivElement>;
}

export function Viewer({ review, viewport, ref }: Props) {
  const { projection, levels, shading, tool } = viewport;
  const { marks, selected, dragged, work } = review;
  const { hovered, handlers } = useGestures(review, viewport);
  const pixels = levels.data && { levels: levels.data, shading };
  const showsPoints = viewport.showsPoints && viewport.isOnOwnFrame;
  const cursor = dragged
    ? "dragging"
    : tool === "window"
      ? tool
      : hovered && !review.isPlacing
        ? "point"
        : "aiming";

  return (
    <div
      ref={ref}
      className="viewer"
      role="application"
      aria-label="Viewer"
      aria-busy={!review.hasLooked}
      tabIndex={0}
      data-cursor={pixels && (review.canDecide || tool === "window") ? cursor : undefined}
      {...(pixels && handlers)}
    >
      {!pixels && <Loading query={levels} what="The image" />}
      {pixels && (
        <>
          <Radiograph {...pixels} projection={projection} label="Radiograph" />
          <Overlay
            marks={showsPoints ? marks : []}
            projection={projection}
            selected={selected?.name}
            // The selected point's name would cover the very anatomy that is being judged.
            labelOf={({ name, title }) => (name === hovered && name !== selected?.name ? title : null)}
          >
            {showsPoints && viewport.showsTracing && (
              <Tracing
                protocol={review.protocol}
                marks={marks}
                projection={projection}
                stressed={review.traced}
              />
            )}
            {showsPoints && work.progress.is === "conflict" && (
              <Theirs review={review} projection={projection} />
            )}
            {showsPoints && selected && <OpinionPoints mark={selected} projection={projection} />}
            <Ruler ends={viewport.ruler} projection={projection} />
          </Overlay>
          {projection.view.zoom > 1.5 && <Overview pixels={pixels} projection={projection} />}
          <Corners record={work.saved} viewport={viewport} />
          {dragged && <Loupe pixels={pixels} projection={projection} point={dragged.point} />}
          <Prompt review={review} viewport={viewport} />
        </>
      )}
    </div>
  );
}

function Prompt({ review: { selected, canDecide, marks, waiting }, viewport }: Omit<Props, "ref">) {
  function words() {
    if (viewport.tool === "ruler")
      return `Click the ${viewport.ruler.length > 0 ? "second" : "first"} mark on the ruler`;
    if (viewport.tool === "window") return "Drag, or use the arrows, to window. W ends it";
    if (!viewport.isOnOwnFrame) return `The points are on frame ${viewport.ownFrame}. Home goes back`;
    if (!selected)
      return canDecide && waiting.length === 0 && "Look over the whole tracing. Ctrl+Enter signs";
    const title = <strong>{selected.title}</strong>;
    if (canDecide && isWaiting(selected) && selected.opinions.length > 0)
      return <>{title}: press A or B, or click where it belongs</>;
    if (!canDecide || selected.point || selected.predicted) return title;
    return (
      <>
        Click to place {title}, {marks.indexOf(selected) + 1} of {marks.length}
      </>
    );
  }
  const shown = words();
  return shown && <p className="prompt">{shown}</p>;
}

/** In a conflict, the saved version of each point that this person has changed. */
function Theirs({ review: { work }, projection }: { review: Review; projection: Projection }) {
  const saved = work.progress.is === "conflict" && !work.isBlindRead ? work.progress.theirs.landmarks : [];
  return saved.map(
    ({ name, x, y }) =>
      x !== null &&
      y !== null &&
      work.unsaved.some((mine) => mine.name === name) && (
        <At key={name} point={{ x, y }} projection={projection}>
          <g className="theirs">
            <path d="M0-7 7 5H-7Z" data-theirs={name} />
            <text x="10" y="14">
              saved
            </text>
          </g>
        </At>
      ),
  );
}

function Ruler({ ends, projection }: { ends: Point[]; projection: Projection }) {
  const [from, to] = ends;
  return (
    <g className="ruler">
      {from && to && <Segment from={from} to={to} projection={projection} />}
      {ends.map((end, index) => (
        <At key={index} point={end} projection={projection}>
          <path d="M-8 0H8M0-8V8" />
        </At>
      ))}
    </g>
  );
}
