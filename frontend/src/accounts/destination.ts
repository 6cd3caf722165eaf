/** Where to go after logging in: `next` if it is a page of this site, else the first page. */
export function destination(next: string | null): string {
  return next && /^\/(?![/\\])\S*$/.test(next) ? next : "/";
}
