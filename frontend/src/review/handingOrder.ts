import { unlessRefused } from "./saving/drafts";

const keyOf = (slug: string) => `instructive/${slug}`;

/** The order in which this tab is handed a project's cases. With none, the server chooses. */
export const handingOrder = (slug: string) =>
  unlessRefused(null, () => sessionStorage.getItem(keyOf(slug))) ? ("instructive" as const) : undefined;

export function setHandingOrder(slug: string, order: string) {
  unlessRefused(undefined, () =>
    order === "instructive"
      ? sessionStorage.setItem(keyOf(slug), order)
      : sessionStorage.removeItem(keyOf(slug)),
  );
}
