import type { Middleware } from "openapi-fetch";
import type { DataRouter } from "react-router";

/** Opens the login page on a 401. It uses the router, so that a page with unsaved work can object. */
export function redirectToLogin(router: DataRouter): Middleware {
  return {
    onResponse({ response }) {
      const { pathname, search } = router.state.location;
      if (response.status === 401 && pathname !== "/login") {
        void router.navigate(`/login?${new URLSearchParams({ next: pathname + search })}`, { replace: true });
      }
    },
  };
}

/** Where to go after logging in: `next` if it is a page of this site, else the first page. */
export function pathAfterLogin(next: string | null): string {
  return next && /^\/(?![/\\])\S*$/.test(next) ? next : "/";
}
