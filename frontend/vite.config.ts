import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: { outDir: "../server/trigpoint_server/static", emptyOutDir: true, cssCodeSplit: false },
  server: { proxy: { "/api": "http://127.0.0.1:8000" } },
});
