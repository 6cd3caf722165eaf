import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useNavigate, useSearchParams } from "react-router";
import { unwrap, api } from "../api/client";
import type { Login } from "../api/types";
import logo from "../ui/logo.svg";
import { ErrorNotice, Notice } from "../ui";
import { destination } from "./destination";
import "./login.css";

export function LoginPage() {
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const [search] = useSearchParams();
  const navigate = useNavigate();
  const queries = useQueryClient();
  const logIn = useMutation({
    mutationFn: (body: Login) => unwrap(api.POST("/api/v1/login", { body })),
    onSuccess: () => navigate(destination(search.get("next")), { replace: true }),
    onError: () => setPassword(""),
  });

  // The next person at this screen must not see the last one's patients.
  useEffect(() => queries.clear(), [queries]);

  return (
    <main className="login">
      <title>Log in · Trigpoint</title>
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          logIn.mutate({ name, password });
        }}
      >
        <h1>
          <img src={logo} alt="" /> Trigpoint
        </h1>
        {search.get("next")?.startsWith("/cases/") && (
          <Notice>Log in to open the case. If you were working on it, your changes are kept.</Notice>
        )}
        <label>
          Name
          <input
            value={name}
            onChange={(event) => setName(event.target.value)}
            autoComplete="username"
            autoCapitalize="none"
            autoFocus
            required
          />
        </label>
        <label>
          Password
          <input
            type="password"
            value={password}
            onChange={(event) => setPassword(event.target.value)}
            autoComplete="current-password"
            required
          />
        </label>
        <ErrorNotice error={logIn.error} />
        <button className="primary" disabled={logIn.isPending}>
          Log in
        </button>
        <p className="hint">
          No account yet? Ask an admin. The first is added with <code>trigpoint user add</code>.
        </p>
      </form>
    </main>
  );
}
