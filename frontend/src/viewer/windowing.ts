import type { Point } from "../api/types";
import type { Pixels } from "../cases/pixels";
import { clamp } from "./projection";

/** The window's centre and width, on a scale where the file's own window runs from 0 to 1. */
export interface Windowing {
  centre: number;
  width: number;
  isInverted: boolean;
}

export const FILE_WINDOWING: Windowing = { centre: 0.5, width: 1, isInverted: false };

// How far a drag goes, in CSS pixels, to double the width, and to shift the centre by one width.
const DRAG_PER_DOUBLING = 150;
const DRAG_PER_WIDTH = 500;
const MIN_WIDTH = 2 ** -12;
const MAX_WIDTH = 2 ** 8;

/** As in most viewers, a drag to the right widens the window, and a drag downwards darkens the image. */
export function dragWindow(windowing: Windowing, by: Point): Windowing {
  const width = clamp(windowing.width * 2 ** (by.x / DRAG_PER_DOUBLING), MIN_WIDTH, MAX_WIDTH);
  const shift = ((windowing.isInverted ? -by.y : by.y) * width) / DRAG_PER_WIDTH;
  return { ...windowing, width, centre: windowing.centre + shift };
}

/** Returns the look-up table from each 16-bit value to an opaque grey, packed as ImageData holds it. */
export function greyTable({ black, white }: Pick<Pixels, "black" | "white">, windowing: Windowing) {
  const span = (white - black) * windowing.width;
  const start = black + (white - black) * windowing.centre - span / 2;
  const table = new Uint32Array(2 ** 16);
  for (let value = 0; value < table.length; value++) {
    const grey = Math.round(255 * Math.min(Math.max((value - start) / span, 0), 1));
    table[value] = 0xff000000 | (0x010101 * (windowing.isInverted ? 255 - grey : grey));
  }
  return table;
}
