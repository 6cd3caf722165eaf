import { createBrowserRouter, Navigate } from "react-router";
import { LoggedIn } from "./accounts/LoggedIn";
import { LoginPage } from "./accounts/LoginPage";
import { Accounts } from "./admin/Accounts";
import { AdminPage } from "./admin/AdminPage";
import { Audit } from "./admin/Audit";
import { FlagsPage } from "./admin/FlagsPage";
import { JobsPage } from "./admin/JobsPage";
import { Projects } from "./admin/Projects";
import { LabelsPage } from "./labels/LabelsPage";
import { ModelsPage } from "./models/ModelsPage";
import { PacsPage } from "./pacs/PacsPage";
import { FirstProject } from "./projects/FirstProject";
import { ProjectPage } from "./projects/ProjectPage";
import { Report } from "./report/Report";
import { CasePage } from "./review/CasePage";
import { Workstation } from "./review/Workstation";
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
      { path: "/projects/:slug/models", element: <ProjectPage content={ModelsPage} isForAdmins /> },
      { path: "/projects/:slug/flags", element: <ProjectPage content={FlagsPage} isForAdmins /> },
      { path: "/projects/:slug/labels", element: <ProjectPage content={LabelsPage} isForAdmins /> },
      { path: "/projects/:slug/pacs", element: <ProjectPage content={PacsPage} isForAdmins /> },
      { path: "/projects/:slug/jobs", element: <ProjectPage content={JobsPage} isForAdmins /> },
      { path: "/cases/:id", element: <CasePage key="review" content={Workstation} /> },
      { path: "/cases/:id/report", element: <CasePage key="report" content={Report} /> },
      {
        path: "/admin",
        element: <AdminPage />,
        children: [
          { index: true, element: <Navigate to="projects" replace /> },
          { path: "projects", element: <Projects /> },
          { path: "people", element: <Accounts key="people" kind="person" /> },
          { path: "tokens", element: <Accounts key="tokens" kind="token" /> },
          { path: "audit", element: <Audit /> },
        ],
      },
      { path: "*", element: <NotFound /> },
    ],
  },
]);
