import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { Outlet } from "react-router";
import { api } from "../api/client";
import { watchInput } from "../api/idleTime";
import { Loading } from "../ui";
import { UploadSession } from "../uploads/UploadSession";

/** Wraps every page that needs a login. */
export function LoggedIn() {
  const user = useQuery({
    queryKey: ["me"],
    queryFn: () => api.get("/api/v1/me"),
    staleTime: Infinity,
    // The poll keeps the login alive during work that sends no request, and clears the screen once it has ended.
    refetchInterval: 60_000,
    refetchIntervalInBackground: true,
  });
  useEffect(watchInput, []);
  if (!user.data) return <Loading query={user} what="Trigpoint" />;
  return (
    <UploadSession key={user.data.name} user={user.data}>
      <Outlet context={user.data} />
    </UploadSession>
  );
}
