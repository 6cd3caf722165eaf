import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { Outlet } from "react-router";
import { answer, api } from "../api/client";
import { Awaiting } from "../ui/Awaiting";
import { watchInput } from "./idleness";

export function LoggedIn() {
  const user = useQuery({
    queryKey: ["me"],
    queryFn: () => answer(api.GET("/api/v1/me")),
    staleTime: Infinity,
    // It tells the server of work that sends nothing else, and clears the screen once the login has ended.
    refetchInterval: 60_000,
    refetchIntervalInBackground: true,
  });
  useEffect(watchInput, []);
  return user.data ? <Outlet context={user.data} /> : <Awaiting query={user} what="Trigpoint" />;
}
