import { type Ref, useState } from "react";
import { Empty } from "../../ui/Empty";
import type { Review } from "../useReview";
import { Overlay } from "./Overlay";
import { useGestures } from "./useGestures";
import type { Viewport } from "./useViewport";
import "./viewer.css";

const TOP_LEFT_CORNER = { x: -0.5, y: -0.5 };

export function Viewer({
  review,
  viewport,
  ref,
}: {
  review: Review;
  viewport: Viewport;
  ref: Ref<HTMLDivElement>;
}) {
  const { id, width, height } = review.work.saved;
  const { projection, isInverted, showsPoints } = viewport;
  const { dragged, hovered, toPlace, handlers } = useGestures(review, viewport);
  const [hasFailed, setFailed] = useState(false);
  const marks = review.marks.map((mark) =>
    mark.name === dragged?.name ? { ...mark, point: dragged.point, status: "moved" as const } : mark,
  );

  return (
    <div
      ref={ref}
      className="viewer"
      role="application"
      aria-label="Viewer"
      tabIndex={0}
      data-cursor={dragged ? "dragging" : hovered ? "point" : toPlace ? "placing" : undefined}
      {...(hasFailed ? {} : handlers)}
    >
      {hasFailed ? (
        <Empty
          title="The image could not be loaded"
          action={<button onClick={() => setFailed(false)}>Try again</button>}
        >
          Check the connection, or reload the page if your login has ended.
        </Empty>
      ) : (
        <img
          src={`/api/v1/cases/${id}/image`}
          alt="Radiograph"
          width={width}
          height={height}
          draggable={false}
          data-inverted={isInverted}
          style={{ transform: projection.transformAt(TOP_LEFT_CORNER) }}
          onLoad={review.noteImageSeen}
          onError={() => setFailed(true)}
        />
      )}
      {review.isImageSeen && showsPoints && (
        <Overlay marks={marks} selected={review.selected?.name} hovered={hovered} projection={projection} />
      )}
      {review.selected && !hasFailed && (
        <p className="prompt">
          {toPlace && "Click to place "}
          <strong>{review.selected.title}</strong>
        </p>
      )}
    </div>
  );
}
