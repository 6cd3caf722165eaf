import "./ui/theme.css";
import "./ui/controls.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { RouterProvider } from "react-router/dom";
import { redirectToLogin } from "./accounts/redirects";
import { client } from "./api/client";
import { queryClient } from "./api/queryClient";
import { router } from "./router";

client.use(redirectToLogin(router));

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <RouterProvider router={router} />
    </QueryClientProvider>
  </StrictMode>,
);
