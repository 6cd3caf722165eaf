import type { Levels } from "./Levels";
import { type Projection, within } from "./projection";

interface Crop {
  left: number;
  top: number;
  width: number;
  height: number;
}

/**
 * Windows only what is in view, at no more than twice the screen's resolution, so that the cost of a frame
 * follows the screen's size and not the image's. It needs no graphics card, which virtual desktops lack.
 */
export class Painter {
  private readonly scratch = document.createElement("canvas");
  private greys = new Uint32Array(0);
  private held?: { layer: Levels; table: Uint32Array; crop: Crop };

  paint(
    canvas: HTMLCanvasElement,
    levels: Levels,
    table: Uint32Array,
    projection: Projection,
    density: number,
  ) {
    const { viewer, scale } = projection;
    const [width, height] = [viewer.width, viewer.height].map((each) => Math.round(each * density));
    const context = canvas.getContext("2d", { alpha: false });
    if (!context || !width || !height) return;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(width / viewer.width, 0, 0, height / viewer.height, 0, 0);
    context.fillRect(0, 0, viewer.width, viewer.height);

    const halvings = Math.max(0, Math.floor(-Math.log2(Math.max(scale.x, scale.y) * density)));
    const [layer, step] = [levels.halved(halvings), 2 ** halvings];
    const crop = this.hold(layer, table, inView(layer, step, projection));
    const corner = projection.toScreen({ x: crop.left * step - 0.5, y: crop.top * step - 0.5 });
    context.transform(step * scale.x, 0, 0, step * scale.y, corner.x, corner.y);
    context.drawImage(this.scratch, 0, 0, crop.width, crop.height, 0, 0, crop.width, crop.height);
  }

  /** Leaves at least this crop windowed in the scratch canvas, and gives the one that is there. */
  private hold(layer: Levels, table: Uint32Array, crop: Crop): Crop {
    const { held, scratch } = this;
    if (held?.layer === layer && held.table === table && contains(held.crop, crop)) return held.crop;

    const { left, top, width, height } = crop;
    if (this.greys.length < width * height) this.greys = new Uint32Array(width * height);
    const [greys, values] = [this.greys, layer.values];
    for (let row = top, index = 0; row < top + height; row++) {
      const end = row * layer.width + left + width;
      for (let at = end - width; at < end; at++) greys[index++] = table[values[at] ?? 0] ?? 0;
    }
    if (scratch.width !== width || scratch.height !== height) Object.assign(scratch, { width, height });
    const bytes = new Uint8ClampedArray(greys.buffer, 0, 4 * width * height);
    scratch.getContext("2d", { alpha: false })?.putImageData(new ImageData(bytes, width, height), 0, 0);
    this.held = { layer, table, crop };
    return crop;
  }
}

/** With a pixel to spare on each side, for the interpolation at the viewer's edges. */
function inView(layer: Levels, step: number, projection: Projection): Crop {
  const first = projection.toImage({ x: 0, y: 0 });
  const last = projection.toImage({ x: projection.viewer.width, y: projection.viewer.height });
  const left = within(Math.floor(first.x / step) - 1, 0, layer.width - 1);
  const top = within(Math.floor(first.y / step) - 1, 0, layer.height - 1);
  return {
    left,
    top,
    width: within(Math.ceil(last.x / step) + 2, left + 1, layer.width) - left,
    height: within(Math.ceil(last.y / step) + 2, top + 1, layer.height) - top,
  };
}

const contains = (outer: Crop, inner: Crop) =>
  outer.left <= inner.left &&
  outer.top <= inner.top &&
  outer.left + outer.width >= inner.left + inner.width &&
  outer.top + outer.height >= inner.top + inner.height;
