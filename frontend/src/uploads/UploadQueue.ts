import { api } from "../api/client";
import type { UploadedFile } from "../api/types";

/** The result `not_sent` means that the file was waiting or in flight when the page was closed. */
export interface UploadResult extends Omit<UploadedFile, "result"> {
  slug: string;
  result: UploadedFile["result"] | "not_sent";
}

export const isStored = ({ result }: UploadResult) => result === "stored" || result === "already_stored";

interface Uploads {
  results: UploadResult[];
  waiting: { slug: string; file: File; spacing: number | undefined }[];
  /** The share of the bytes that has been sent, from 0 to 1. */
  progress: number;
}

/** Sends one file at a time, so that each result shows as it comes and a lost request costs only one file. */
export class UploadQueue {
  private uploads: Uploads;
  private bytes = { done: 0, total: 0 };
  private readonly listeners = new Set<() => void>();

  constructor(
    private readonly send: typeof uploadFile,
    results: UploadResult[] = [],
  ) {
    this.uploads = { results, waiting: [], progress: 0 };
  }

  snapshot = () => this.uploads;

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  add(slug: string, files: File[], spacing?: number) {
    if (files.length === 0) return;
    const wasIdle = this.uploads.waiting.length === 0;
    if (wasIdle) {
      this.bytes = { done: 0, total: 0 };
      this.dismiss(slug);
    }
    this.bytes.total += files.reduce((sum, { size }) => sum + size, 0);
    const waiting = [...this.uploads.waiting, ...files.map((file) => ({ slug, file, spacing }))];
    this.update({ waiting, progress: this.progressAt(0) });
    if (wasIdle) void this.sendAll();
  }

  dismiss(slug: string) {
    this.update({ results: this.uploads.results.filter((each) => each.slug !== slug) });
  }

  /** Sends nothing more, and lists what is left as not sent. */
  stop() {
    const { results, waiting } = this.uploads;
    const unsent = waiting.map(({ slug, file }, index): UploadResult => ({
      slug,
      name: file.name,
      result: "not_sent",
      case_ids: [],
      reason: index === 0 ? "it was on its way, and may have been stored" : null,
    }));
    this.update({ results: [...unsent, ...results], waiting: [] });
  }

  private async sendAll() {
    for (let next; (next = this.uploads.waiting[0]);) {
      const { slug, file, spacing } = next;
      const uploaded = await this.send(slug, file, spacing, (share) =>
        this.update({ progress: this.progressAt(share * file.size) }),
      );
      if (this.uploads.waiting[0] !== next) return;
      this.bytes.done += file.size;
      this.update({
        results: [...this.uploads.results, ...uploaded.map((each) => ({ ...each, slug }))],
        waiting: this.uploads.waiting.slice(1),
        progress: this.progressAt(0),
      });
    }
  }

  private progressAt(bytesInFlight: number) {
    return (this.bytes.done + bytesInFlight) / (this.bytes.total || 1);
  }

  private update(change: Partial<Uploads>) {
    this.uploads = { ...this.uploads, ...change };
    for (const listener of this.listeners) listener();
  }
}

/** Never throws: a failure becomes the file's result. A zip file has one result for each file in it. */
export async function uploadFile(
  slug: string,
  file: File,
  spacing: number | undefined,
  onProgress: (share: number) => void,
): Promise<UploadedFile[]> {
  const form = new FormData();
  form.append("files", file);
  try {
    const { items } = await api.post("/api/v1/projects/{slug}/images", {
      params: { path: { slug }, query: { spacing } },
      body: {},
      fetch: ({ url }: Request) => postWithProgress(url, form, onProgress),
    });
    return items;
  } catch (error) {
    const reason = (error as Error).message.replace(`${file.name}: `, "");
    return [{ name: file.name, result: "refused", case_ids: [], reason }];
  }
}

/** Uses XMLHttpRequest, because `fetch` does not report how much of the body has been sent. */
function postWithProgress(url: string, form: FormData, onProgress: (share: number) => void) {
  return new Promise<Response>((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / (total || 1));
    request.onload = () => resolve(new Response(request.responseText, { status: request.status }));
    request.onerror = reject;
    request.open("POST", url);
    request.send(form);
  });
}
