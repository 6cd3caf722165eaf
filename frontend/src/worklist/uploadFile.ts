import { unwrap, api } from "../api/client";
import type { UploadedFile } from "../api/types";

/** Never throws: a failure is the file's result. A zip file has one result for each file in it. */
export async function uploadFile(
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
    return (await unwrap(request)).items;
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
