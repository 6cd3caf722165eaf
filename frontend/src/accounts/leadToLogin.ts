import type { Middleware } from "openapi-fetch";
import type { DataRouter } from "react-router";

/** Goes through the router, so that a page with unsaved work can object. */
export function leadToLogin(router: DataRouter): Middleware {
  return {
    onResponse({ response }) {
      const { pathname, search } = router.state.location;
      if (response.status === 401 && pathname !== "/login") {
        void router.navigate(`/login?${new URLSearchParams({ next: pathname + search })}`, { replace: true });
      }
    },
  };
}
