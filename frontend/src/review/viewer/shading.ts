import type { Point } from "../../api/types";
import type { Levels } from "./Levels";

/** A window, in units of the file's own, which runs from 0 to 1. */
export interface Shading {
  centre: number;
  width: number;
  isInverted: boolean;
}

export const AS_SENT: Shading = { centre: 0.5, width: 1, isInverted: false };

const PIXELS_A_DOUBLING = 150;
const PIXELS_A_WIDTH = 500;
const NARROWEST = 2 ** -12;
const WIDEST = 2 ** 8;

/** As in most viewers: to the right widens the window, and downwards darkens the image. */
export function dragged(shading: Shading, by: Point): Shading {
  const width = Math.min(Math.max(shading.width * 2 ** (by.x / PIXELS_A_DOUBLING), NARROWEST), WIDEST);
  const darker = ((shading.isInverted ? -by.y : by.y) * width) / PIXELS_A_WIDTH;
  return { ...shading, width, centre: shading.centre + darker };
}

/** For each 16-bit level, an opaque grey as ImageData holds it. */
export function greyTable({ black, white }: Pick<Levels, "black" | "white">, shading: Shading): Uint32Array {
  const span = (white - black) * shading.width;
  const start = black + (white - black) * shading.centre - span / 2;
  const table = new Uint32Array(2 ** 16);
  for (let level = 0; level < table.length; level++) {
    const grey = Math.round(255 * Math.min(Math.max((level - start) / span, 0), 1));
    table[level] = 0xff000000 | (0x010101 * (shading.isInverted ? 255 - grey : grey));
  }
  return table;
}
