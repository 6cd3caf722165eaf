import "./ui/theme.css";
import "./ui/controls.css";
import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { RouterProvider } from "react-router/dom";
import { leadToLogin } from "./accounts/leadToLogin";
import { api, isRefusal } from "./api/client";
import { router } from "./router";

// A server on the same machine or ward is within reach even when the browser says that it is offline.
const queries = new QueryClient({
  defaultOptions: {
    queries: { networkMode: "always", retry: (failures, error) => failures < 2 && !isRefusal(error) },
    mutations: { networkMode: "always" },
  },
});

api.use(leadToLogin(router));

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <RouterProvider router={router} />
    </QueryClientProvider>
  </StrictMode>,
);
