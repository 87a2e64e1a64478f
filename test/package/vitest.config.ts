import { defineConfig } from "vitest/config";

// Installing may compile SQLite, which takes minutes on a small machine.
export default defineConfig({
  test: { name: "package", include: ["test/package/*.check.ts"], testTimeout: 60_000, hookTimeout: 15 * 60_000 },
});
