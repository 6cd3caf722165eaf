import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { answer, api } from "../api/client";
import type { UploadedFile } from "../api/types";
import { projectKey } from "../projects/queries";

export type Uploads = ReturnType<typeof useUploads>;

const NO_BYTES = { done: 0, underWay: 0, total: 0 };

/** One request a file, in turn, so that each result shows as it comes and a lost request costs one file. */
export function useUploads(slug: string) {
  const queries = useQueryClient();
  const [spacing, setSpacing] = useState("");
  const [results, setResults] = useState<UploadedFile[]>([]);
  const [waiting, setWaiting] = useState(0);
  const [bytes, setBytes] = useState(NO_BYTES);
  const turn = useRef(Promise.resolve());

  const isBusy = waiting > 0;
  useEffect(() => {
    if (!isBusy) return;
    const warn = (event: Event) => event.preventDefault();
    window.addEventListener("beforeunload", warn);
    return () => window.removeEventListener("beforeunload", warn);
  }, [isBusy]);

  function add(files: File[]) {
    if (!isBusy) {
      setResults([]);
      setBytes(NO_BYTES);
    }
    setWaiting((count) => count + files.length);
    for (const file of files) {
      setBytes((now) => ({ ...now, total: now.total + file.size }));
      turn.current = turn.current.then(async () => {
        const items = await upload(slug, file, spacing ? Number(spacing) : undefined, (share) =>
          setBytes((now) => ({ ...now, underWay: share * file.size })),
        );
        setResults((earlier) => [...earlier, ...items]);
        setBytes((now) => ({ ...now, done: now.done + file.size, underWay: 0 }));
        setWaiting((count) => count - 1);
        void queries.invalidateQueries({ queryKey: projectKey(slug) });
      });
    }
  }

  const progress = (bytes.done + bytes.underWay) / (bytes.total || 1);
  return { spacing, setSpacing, results, waiting, progress, add, dismiss: () => setResults([]) };
}

async function upload(
  slug: string,
  file: File,
  spacing: number | undefined,
  onProgress: (share: number) => void,
): Promise<UploadedFile[]> {
  const form = new FormData();
  form.append("files", file);
  try {
    const request = api.POST("/api/v1/projects/{slug}/images", {
      params: { path: { slug }, query: { spacing } },
      body: {},
      fetch: ({ url }: Request) => postWithProgress(url, form, onProgress),
    });
    return (await answer(request)).items;
  } catch (error) {
    const reason = (error as Error).message.replace(`${file.name}: `, "");
    return [{ name: file.name, result: "refused", case_ids: [], reason }];
  }
}

/** `fetch` cannot tell how much of a body has gone. */
function postWithProgress(
  url: string,
  form: FormData,
  onProgress: (share: number) => void,
): Promise<Response> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / (total || 1));
    request.onload = () => resolve(new Response(request.responseText, { status: request.status }));
    request.onerror = reject;
    request.open("POST", url);
    request.send(form);
  });
}
