import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";

/** Copies Swagger UI, with its licences, beside the API reference's page in public/reference. */
const swaggerUi: Plugin = {
  name: "swagger-ui",
  async generateBundle() {
    const bundle = "swagger-ui-bundle.js";
    for (const name of [bundle, `${bundle}.LICENSE.txt`, "swagger-ui.css", "LICENSE", "NOTICE"]) {
      const source = await this.fs.readFile(`node_modules/swagger-ui-dist/${name}`);
      this.emitFile({ type: "asset", fileName: `reference/${name}`, source });
    }
  },
};

export default defineConfig({
  plugins: [react(), swaggerUi],
  build: { outDir: "../server/trigpoint_server/static", emptyOutDir: true, cssCodeSplit: false },
  server: { proxy: { "/api": "http://127.0.0.1:8000" } },
});
