import { useQuery } from "@tanstack/react-query";
import { Outlet } from "react-router";
import { answer, api } from "../api/client";
import { Awaiting } from "../ui/Awaiting";

export function LoggedIn() {
  const user = useQuery({
    queryKey: ["me"],
    queryFn: () => answer(api.GET("/api/v1/me")),
    staleTime: Infinity,
  });
  return user.data ? <Outlet context={user.data} /> : <Awaiting query={user} what="Trigpoint" />;
}
