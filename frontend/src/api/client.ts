import createClient, {
  type ClientPathsWithMethod,
  type MaybeOptionalInit,
  type MethodResponse,
} from "openapi-fetch";
import { reportIdleTime } from "./idleTime";
import type { paths } from "./schema";
import type { FieldError, Problem } from "./types";

/** Gives whole responses, with their headers. Most requests need only `api`. */
export const client = createClient<paths>();
client.use(reportIdleTime);

type Method = "get" | "post" | "put" | "patch" | "delete";
export type Route<M extends Method> = ClientPathsWithMethod<typeof client, M>;
export type ResponseBody<M extends Method, R extends Route<M>> = MethodResponse<typeof client, M, R>;
type Arguments<Options> = undefined extends Options ? [options?: Options] : [options: Options];

function withMethod<M extends Method>(method: M) {
  return <R extends Route<M>>(route: R, ...[options]: Arguments<MaybeOptionalInit<paths[R], M>>) =>
    // The types are checked where the route is known, at each call.
    unwrap<ResponseBody<M, R>>(client.request(method, route, options as never) as never);
}

/** Each request gives the body of its response, or throws an ApiError. */
export const api = {
  get: withMethod("get"),
  post: withMethod("post"),
  put: withMethod("put"),
  patch: withMethod("patch"),
  delete: withMethod("delete"),
};

/** The largest page that the server gives, for lists that are short by nature. */
export const WHOLE_LIST = { limit: 1000 };

export class ApiError extends Error {
  /** `status` is null when no response came. */
  constructor(
    readonly status: number | null,
    message: string,
    readonly fields: FieldError[] = [],
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiError && error.status === status;
}

/** A 4xx status: the server refused the request, so a retry would not help. */
export const isClientError = (error: Error) =>
  error instanceof ApiError && error.status !== null && error.status < 500;

/** Gives the body of a successful response. Any other throws an ApiError whose message a user can read. */
export async function unwrap<Body>(
  request: Promise<{ data?: Body; error?: Partial<Problem>; response: Response }>,
): Promise<Body> {
  const { data, error, response } = await request.catch(() => {
    throw new ApiError(null, "the server cannot be reached");
  });
  if (!response.ok) {
    // A proxy in front of the server answers with no problem document.
    throw new ApiError(
      response.status,
      error?.detail ?? `the server answered with status ${response.status}`,
      error?.errors,
    );
  }
  return data as Body;
}

/** The options of a request whose body is one file. */
export function withFile(file: File) {
  const form = new FormData();
  form.set("file", file);
  return { body: {}, bodySerializer: () => form };
}
