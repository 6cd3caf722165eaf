import { QueryClient } from "@tanstack/react-query";
import { isRefusal } from "./client";

// A server on the same machine or ward is within reach even when the browser says that it is offline.
export const queries = new QueryClient({
  defaultOptions: {
    queries: { networkMode: "always", retry: (failures, error) => failures < 2 && !isRefusal(error) },
    mutations: { networkMode: "always" },
  },
});
