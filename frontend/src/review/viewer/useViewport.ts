import { type RefObject, useEffect, useEffectEvent, useLayoutEffect, useState } from "react";
import type { Point } from "../../api/types";
import { fitted, type Picture, Projection, type Size, type View } from "./projection";

export type Viewport = ReturnType<typeof useViewport>;

const ZOOM_PER_WHEEL_PIXEL = 0.002;
const PIXELS_PER_WHEEL_LINE = 30;

/** How the picture is shown in the element. Nothing here changes the case. */
export function useViewport(picture: Picture, element: RefObject<HTMLElement | null>) {
  const [size, setSize] = useState<Size>({ width: 1, height: 1 });
  const [view, setView] = useState(fitted(picture));
  const [isInverted, setInverted] = useState(false);
  const [showsPoints, setShowsPoints] = useState(true);

  // Several events may come between two renders, so each builds on the latest view.
  const change = (next: (current: Projection) => View) =>
    setView((view) => next(new Projection(picture, size, view)));

  const zoomByWheel = useEffectEvent((event: WheelEvent) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === event.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_WHEEL_LINE);
    const pointer = pointerIn(event.currentTarget as Element, event);
    change((current) => current.zoomed(Math.exp(-pixels * ZOOM_PER_WHEEL_PIXEL), current.toImage(pointer)));
  });

  useEffect(() => {
    const viewer = element.current;
    // React's own wheel listeners are passive, and could not stop a pinch from zooming the whole page.
    const listener = (event: WheelEvent) => zoomByWheel(event);
    viewer?.addEventListener("wheel", listener, { passive: false });
    return () => viewer?.removeEventListener("wheel", listener);
  }, [element]);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      if (entry) setSize(entry.contentRect);
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);

  return {
    projection: new Projection(picture, size, view),
    isInverted,
    showsPoints,
    invert: () => setInverted(!isInverted),
    togglePoints: () => setShowsPoints(!showsPoints),
    fit: () => setView(fitted(picture)),
    pan: (by: Point) => change((current) => current.panned(by)),
    zoom: (factor: number, about?: Point | null) =>
      change((current) => current.zoomed(factor, about ?? current.view.centre)),
    /** Shows a point, in the middle unless the whole image fits. */
    follow: (centre: Point) => {
      setShowsPoints(true);
      setView(({ zoom }) => (zoom > 1 ? { zoom, centre } : { ...fitted(picture), zoom }));
    },
  };
}

export function pointerIn(
  element: Element,
  { clientX, clientY }: { clientX: number; clientY: number },
): Point {
  const { left, top } = element.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}
