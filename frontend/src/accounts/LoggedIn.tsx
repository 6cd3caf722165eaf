import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { Outlet } from "react-router";
import { unwrap, api } from "../api/client";
import { Loading } from "../ui";
import { UploadSession } from "../uploads/UploadSession";
import { watchInput } from "../api/idleTime";

export function LoggedIn() {
  const user = useQuery({
    queryKey: ["me"],
    queryFn: () => unwrap(api.GET("/api/v1/me")),
    staleTime: Infinity,
    // It tells the server of work that sends nothing else, and clears the screen once the login has ended.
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
