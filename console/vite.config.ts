import { defineConfig } from "vite";

export default defineConfig({
  build: {
    outDir: "../services/gateway/cauce/gateway/static",
    emptyOutDir: true,
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    // The first versions with both light-dark(), which the themes rest on, and AbortSignal.any().
    target: ["chrome123", "firefox124", "safari17.5"],
    reportCompressedSize: false,
    chunkSizeWarningLimit: 800,
    // Libraries mark their modules "use client", which means nothing without a React server.
    rolldownOptions: { onLog: (level, log, report) => log.code !== "MODULE_LEVEL_DIRECTIVE" && report(level, log) },
  },
  server: {
    proxy: {
      "/statusz": { target: "http://127.0.0.1:8080", changeOrigin: true },
      "/auth": { target: "http://127.0.0.1:8080", changeOrigin: true },
      "/api": { target: "http://127.0.0.1:8080", changeOrigin: true, headers: { origin: "http://127.0.0.1:8080" } },
    },
  },
});
