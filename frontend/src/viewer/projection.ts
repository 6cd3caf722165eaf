import type { Case, Point } from "../api/types";

export interface Size {
  width: number;
  height: number;
}

type ImageShape = Pick<Case, "width" | "height" | "pixel_aspect">;

/** The image point in the middle of the viewer, and the magnification, where 1 fits the whole image. */
export interface View {
  centre: Point;
  zoom: number;
}

const MIN_ZOOM = 0.5;
const MAX_ZOOM = 64;

export const fitView = ({ width, height }: Size): View => ({
  centre: { x: (width - 1) / 2, y: (height - 1) / 2 },
  zoom: 1,
});

/** (0, 0) is the centre of the first pixel, so the image reaches half a pixel beyond it. */
export function clampToImage({ x, y }: Point, { width, height }: Size): Point {
  return { x: clamp(x, -0.5, width - 0.5), y: clamp(y, -0.5, height - 0.5) };
}

export const clamp = (value: number, min: number, max: number) => Math.min(Math.max(value, min), max);

/** Converts between image pixels and the viewer's CSS pixels. A millimetre is equally long on both axes. */
export class Projection {
  readonly scale: Point;

  constructor(
    readonly image: ImageShape,
    readonly viewer: Size,
    readonly view: View,
  ) {
    const aspect = image.pixel_aspect;
    const across = view.zoom * Math.min(viewer.width / image.width, viewer.height / (image.height * aspect));
    this.scale = { x: across, y: across * aspect };
  }

  toScreen({ x, y }: Point): Point {
    const { viewer, view, scale } = this;
    return {
      x: viewer.width / 2 + (x - view.centre.x) * scale.x,
      y: viewer.height / 2 + (y - view.centre.y) * scale.y,
    };
  }

  toImage({ x, y }: Point): Point {
    const { viewer, view, scale } = this;
    return {
      x: view.centre.x + (x - viewer.width / 2) / scale.x,
      y: view.centre.y + (y - viewer.height / 2) / scale.y,
    };
  }

  /** Returns an SVG transform for drawing in image pixels, with its origin at this image point. */
  transformAt(origin: Point): string {
    const { x, y } = this.toScreen(origin);
    return `matrix(${this.scale.x}, 0, 0, ${this.scale.y}, ${x}, ${y})`;
  }

  /** The image point `anchor` stays where it is on the screen. */
  zoomed(factor: number, anchor: Point): View {
    const { centre, zoom: before } = this.view;
    // However small or large the image, 100% and 800% are within reach on any screen.
    const actual = before / this.scale.x;
    const zoom = clamp(before * factor, Math.min(MIN_ZOOM, actual / 4), Math.max(MAX_ZOOM, 8 * actual));
    const towards = (from: number, to: number) => to + ((from - to) * before) / zoom;
    return {
      zoom,
      centre: clampToImage({ x: towards(centre.x, anchor.x), y: towards(centre.y, anchor.y) }, this.image),
    };
  }

  /** Returns the image points at the viewer's top left and bottom right corners. */
  visibleCorners(): [Point, Point] {
    return [this.toImage({ x: 0, y: 0 }), this.toImage({ x: this.viewer.width, y: this.viewer.height })];
  }

  shows(point: Point): boolean {
    const { x, y } = this.toScreen(point);
    return x >= 0 && y >= 0 && x <= this.viewer.width && y <= this.viewer.height;
  }

  /** Returns the projection of a lens of this size and power, held over `centre`. */
  magnified(lens: Size, centre: Point, power: number): Projection {
    const fitting = new Projection(this.image, lens, { centre, zoom: 1 });
    return new Projection(this.image, lens, { centre, zoom: (power * this.scale.x) / fitting.scale.x });
  }

  panned(by: Point): View {
    const { centre, zoom } = this.view;
    return {
      zoom,
      centre: clampToImage(
        { x: centre.x - by.x / this.scale.x, y: centre.y - by.y / this.scale.y },
        this.image,
      ),
    };
  }
}

/** Returns the largest of 1, 2, 5, 10, 20 and so on that is no longer than `most`. */
export function roundLength(most: number): number {
  const decade = 10 ** Math.floor(Math.log10(most));
  return Number((([5, 2].find((digit) => digit * decade <= most) ?? 1) * decade).toPrecision(1));
}
