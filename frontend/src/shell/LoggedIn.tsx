import { useEffect } from "react";
import { Outlet } from "react-router";
import { watchInput } from "../api/idleTime";
import { useApiQuery } from "../api/useApiQuery";
import { Loading } from "../ui";
import { UploadSession } from "../uploads/UploadSession";

/** Wraps every page that needs a login. */
export function LoggedIn() {
  // The poll keeps the login alive during work that sends no request, and clears the screen once it has ended.
  const polling = { refetchInterval: 60_000, refetchIntervalInBackground: true };
  const user = useApiQuery("/api/v1/me", {}, { staleTime: Infinity, ...polling });
  useEffect(watchInput, []);
  if (!user.data) return <Loading query={user} what="Trigpoint" />;
  return (
    <UploadSession key={user.data.name} user={user.data}>
      <Outlet context={user.data} />
    </UploadSession>
  );
}
