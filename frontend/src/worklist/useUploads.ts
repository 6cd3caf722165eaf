import { useQueryClient } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { answer, api } from "../api/client";
import type { UploadedFile } from "../api/types";
import { projectKey } from "../projects/queries";

export type Uploads = ReturnType<typeof useUploads>;

/** One request a file, in turn, so that each result shows as it comes and a lost request costs one file. */
export function useUploads(slug: string) {
  const queries = useQueryClient();
  const [spacing, setSpacing] = useState("");
  const [results, setResults] = useState<UploadedFile[]>([]);
  const [waiting, setWaiting] = useState(0);
  const turn = useRef(Promise.resolve());

  function add(files: File[]) {
    if (waiting === 0) setResults([]);
    setWaiting((count) => count + files.length);
    for (const file of files) {
      turn.current = turn.current.then(async () => {
        const items = await upload(slug, file, spacing ? Number(spacing) : undefined);
        setResults((earlier) => [...earlier, ...items]);
        setWaiting((count) => count - 1);
        void queries.invalidateQueries({ queryKey: projectKey(slug) });
      });
    }
  }

  return { spacing, setSpacing, results, waiting, add, dismiss: () => setResults([]) };
}

async function upload(slug: string, file: File, spacing: number | undefined): Promise<UploadedFile[]> {
  const form = new FormData();
  form.append("files", file);
  try {
    const params = { path: { slug }, query: { spacing } };
    const request = api.POST("/api/v1/projects/{slug}/images", {
      params,
      body: {},
      bodySerializer: () => form,
    });
    return (await answer(request)).items;
  } catch (error) {
    const reason = (error as Error).message.replace(`${file.name}: `, "");
    return [{ name: file.name, result: "refused", case_ids: [], reason }];
  }
}
