import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const shared = { testTimeout: 30_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    // Most tests wait on sockets and processes, so two at once suit even two cores.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    projects: [
      { test: { ...shared, name: "quick", include: ["test/**/*.test.ts"], exclude: ["test/full/**"] } },
      // These need system packages or outside vectors, and fail when one is missing.
      { test: { ...shared, name: "full", include: ["test/full/**/*.test.ts"] } },
    ],
  },
});
