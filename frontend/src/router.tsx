import { createBrowserRouter } from "react-router";
import { LoggedIn } from "./accounts/LoggedIn";
import { LoginPage } from "./accounts/LoginPage";
import { ModelsPage } from "./models/ModelsPage";
import { FirstProject } from "./projects/FirstProject";
import { ProjectPage } from "./projects/ProjectPage";
import { ReviewPage } from "./review/ReviewPage";
import { Crashed, NotFound } from "./shell/DeadEnds";
import { WorklistPage } from "./worklist/WorklistPage";

export const router = createBrowserRouter([
  { path: "/login", element: <LoginPage />, errorElement: <Crashed /> },
  {
    element: <LoggedIn />,
    errorElement: <Crashed />,
    children: [
      { path: "/", element: <FirstProject /> },
      { path: "/projects/:slug", element: <ProjectPage content={WorklistPage} /> },
      { path: "/projects/:slug/models", element: <ProjectPage content={ModelsPage} /> },
      { path: "/cases/:id", element: <ReviewPage /> },
      { path: "*", element: <NotFound /> },
    ],
  },
]);
