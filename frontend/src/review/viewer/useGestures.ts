import { type PointerEvent, useRef, useState } from "react";
import type { Point } from "../../api/types";
import type { Mark } from "../landmarks/marks";
import type { Review } from "../useReview";
import { clamped } from "./projection";
import { pointerIn, type Viewport } from "./useViewport";

// In CSS pixels. While placing, the reach is short, so that a point can be put beside its neighbour.
const REACH = 12;
const REACH_WHILE_PLACING = 4;
const TREMOR = 3;

interface Press {
  pointerId: number;
  start: Point;
  last: Point;
  hasMoved: boolean;
  mark: Mark | undefined;
}

const minus = (one: Point, other: Point) => ({ x: one.x - other.x, y: one.y - other.y });
const distance = (one: Point, other: Point) => Math.hypot(one.x - other.x, one.y - other.y);

/** On a point, a click selects and a drag moves. Elsewhere, a click places and a drag pans. */
export function useGestures(review: Review, { projection, pan, showsPoints }: Viewport) {
  const press = useRef<Press>(null);
  const [dragged, setDragged] = useState<{ name: string; point: Point }>();
  const [hovered, setHovered] = useState<string>();
  const toPlace = review.canDecide && !review.selected?.point ? review.selected : undefined;

  function markAt(pointer: Point): Mark | undefined {
    // The selected point has a head start, or it could not be taken from under another.
    const gap = (mark: Mark) =>
      mark.point
        ? distance(projection.toScreen(mark.point), pointer) - (mark === review.selected ? 2 : 0)
        : Infinity;
    const inReach = review.marks.filter(
      (mark) => showsPoints && gap(mark) <= (toPlace ? REACH_WHILE_PLACING : REACH),
    );
    return inReach.toSorted((one, other) => gap(one) - gap(other))[0];
  }

  /** The point keeps its offset from the pointer, so it does not jump when taken by its rim. */
  function carried({ mark, start }: Press, pointer: Point) {
    if (!mark?.point || !review.canDecide) return undefined;
    const point = projection.toImage(minus(projection.toScreen(mark.point), minus(start, pointer)));
    return { name: mark.name, point: clamped(point, projection.picture) };
  }

  function onPointerDown(event: PointerEvent) {
    if (press.current || event.button > 1) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    const start = pointerIn(event.currentTarget, event);
    const mark = event.button === 0 ? markAt(start) : undefined;
    press.current = { pointerId: event.pointerId, start, last: start, hasMoved: event.button === 1, mark };
    if (mark) review.select(mark);
  }

  function onPointerMove(event: PointerEvent) {
    const pointer = pointerIn(event.currentTarget, event);
    const held = press.current;
    if (!held) setHovered(markAt(pointer)?.name);
    if (held?.pointerId !== event.pointerId) return;
    if (!held.hasMoved && distance(held.start, pointer) < TREMOR) return;
    const moving = carried(held, pointer);
    if (moving) setDragged(moving);
    else pan(minus(pointer, held.last));
    press.current = { ...held, last: pointer, hasMoved: true };
  }

  function onPointerUp(event: PointerEvent) {
    const held = press.current;
    if (held?.pointerId !== event.pointerId) return;
    const dropped = held.hasMoved && carried(held, pointerIn(event.currentTarget, event));
    const clicked = projection.toImage(held.start);
    const isOnImage = distance(clicked, clamped(clicked, projection.picture)) === 0;
    if (dropped) review.move(dropped.name, dropped.point);
    else if (toPlace && isOnImage && !held.hasMoved && !held.mark) review.place(toPlace, clicked);
    release(event);
  }

  function release({ pointerId }: PointerEvent) {
    if (press.current?.pointerId !== pointerId) return;
    press.current = null;
    setDragged(undefined);
  }

  const handlers = {
    onPointerDown,
    onPointerMove,
    onPointerUp,
    onPointerCancel: release,
    onPointerLeave: () => setHovered(undefined),
  };
  return { dragged, hovered, toPlace, handlers };
}
