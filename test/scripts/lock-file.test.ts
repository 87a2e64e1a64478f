import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import lock from "../../package-lock.json" with { type: "json" };

test("the lock file ties nobody to one registry", () => {
  expect(Object.values(lock.packages).filter((entry) => "resolved" in entry)).toEqual([]);
});

test("better-sqlite3 is locked at 12, because 13 crashes on Node 20", () => {
  expect(lock.packages["node_modules/better-sqlite3"].version).toMatch(/^12\./);
});

// Fastify loads light-my-request only for `inject`, and we never import it. An override would not reach the people
// who install this package, whereas a dependency of our own makes npm give Fastify the same version.
test("light-my-request is held at 6.6, because later versions bring a cookie parser that demands Node 22", () => {
  expect(manifest.dependencies["light-my-request"]).toMatch(/^~6\.6\./);
});
