import { notifyManager, QueryCache, QueryClient } from "@tanstack/react-query";
import { hasStatus, isClientError } from "./client";

// By default, pages hear of a change only after a timer, and would show stale data for a moment after a request ends.
notifyManager.setScheduler(queueMicrotask);

// A server on the same machine or ward is within reach even when the browser says that it is offline.
export const queryClient = new QueryClient({
  queryCache: new QueryCache({
    // What has been erased, or is no longer this person's to see, leaves the screen.
    onError: (error, query) => {
      if (hasStatus(error, 403) || hasStatus(error, 404)) query.setState({ data: undefined });
    },
  }),
  defaultOptions: {
    queries: { networkMode: "always", retry: (failures, error) => failures < 2 && !isClientError(error) },
    mutations: { networkMode: "always" },
  },
});
