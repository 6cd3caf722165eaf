import { queryOptions } from "@tanstack/react-query";
import { client, unwrap } from "../api/client";
import type { Case } from "../api/types";

/** The 16-bit pixels of one frame. The file's own window runs from `black` to `white`. */
export class Pixels {
  private half?: Pixels;

  constructor(
    readonly values: Uint16Array,
    readonly width: number,
    readonly height: number,
    readonly black: number,
    readonly white: number,
  ) {}

  /** Halves the size `times` times, and caches each step. */
  downsample(times: number): Pixels {
    if (times === 0) return this;
    this.half ??= this.averageBlocks();
    return this.half.downsample(times - 1);
  }

  /** Averages each block of 2 by 2 pixels. Skipping pixels instead would turn grain into speckle. */
  private averageBlocks(): Pixels {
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
    return new Pixels(means, columns, rows, this.black, this.white);
  }
}

export const pixelsKey = (caseId: number) => ["pixels", caseId];

/** The audit trail counts no view for a `prefetch`. It counts one when the case is assigned or opened. */
export function pixelsQuery(record: Case, { frame = record.position, prefetch = false } = {}) {
  const { id, width, height, image_version, phases } = record;
  // A cine's phase is requested by its image, because its position changes while the cine is still arriving.
  const query = phases.length > 0 ? { phase: phases[frame - 1] } : { frame };
  return queryOptions({
    queryKey: [...pixelsKey(id), image_version, query],
    queryFn: async () => {
      const params = { path: { case_id: id }, query: { ...query, prefetch } };
      const request = client.GET("/api/v1/cases/{case_id}/pixels", { params, parseAs: "arrayBuffer" });
      const values = new Uint16Array(await unwrap(request));
      const { headers } = (await request).response;
      const level = (name: string) => Number(headers.get(`Window-${name}`));
      const pixels = new Pixels(values, width, height, level("Black"), level("White"));
      // Downsampling here lets a prefetched case open with no work left to do.
      pixels.downsample(1);
      return pixels;
    },
    staleTime: Infinity,
    // Patients' pixels are kept only in memory, and briefly: a radiograph takes about 10 MB.
    gcTime: 20_000,
    structuralSharing: false,
  });
}
