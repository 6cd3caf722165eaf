import type { Size } from "./projection";

/** One frame's 16-bit pixels. The file's own window runs from `black` to `white`. */
export class Levels implements Size {
  private half?: Levels;

  constructor(
    readonly values: Uint16Array,
    readonly width: number,
    readonly height: number,
    readonly black: number,
    readonly white: number,
  ) {}

  /** With each 2 by 2 block averaged, `times` over. Skipping pixels instead would turn grain into speckle. */
  halved(times: number): Levels {
    if (times === 0) return this;
    this.half ??= this.averaged();
    return this.half.halved(times - 1);
  }

  private averaged(): Levels {
    const { values, width, height } = this;
    const [columns, rows] = [Math.ceil(width / 2), Math.ceil(height / 2)];
    const means = new Uint16Array(columns * rows);
    for (let y = 0, index = 0; y < height; y += 2) {
      const upper = y * width;
      const lower = Math.min(y + 1, height - 1) * width;
      for (let x = 0; x < width; x += 2) {
        const beside = Math.min(x + 1, width - 1);
        const above = (values[upper + x] ?? 0) + (values[upper + beside] ?? 0);
        means[index++] = (above + (values[lower + x] ?? 0) + (values[lower + beside] ?? 0) + 2) >> 2;
      }
    }
    return new Levels(means, columns, rows, this.black, this.white);
  }
}
