import { request } from "undici";
import { expect, test } from "vitest";
import { CONSOLE_SESSION_MS, SIGN_IN_LINK_MS } from "../../src/core/limits.js";
import { ROUTES } from "../../src/server/admin/routes.js";
import { serve } from "../support/cli.js";
import { writeConfig } from "../support/folders.js";
import { chat, post, serverOf } from "../support/gateway.js";
import { setClock } from "../support/ledger.js";
import { modulesIn, TRACE_LOADS } from "../support/loaded.js";
import { adminClient, startAdminGateway } from "./support.js";

const GUARDED = [
  ...ROUTES.map(({ method, path }) => [method, `/admin/v1${path.replace(/{\w+}/g, "x")}`]),
  ["GET", "/metrics"],
  ["GET", "/admin/v1/no-such-route"],
];

async function statusOf(url, token, headers = {}, method = "GET") {
  const { statusCode, body } = await request(url, {
    method,
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
  await body.dump();
  return statusCode;
}

async function statusesOfEveryRoute({ url }, token, headers = {}) {
  return new Set(await Promise.all(GUARDED.map(([method, path]) => statusOf(url + path, token, headers, method))));
}

test("agents' keys, tools' tokens, other origins and other host names get nothing from any route", async () => {
  const gateway = await startAdminGateway({ config: { tools: { shop: { prices: { buy: "USD 1" } } } } });
  const { project, token, key, url } = gateway;
  const others = ["", "chio_made_up", key, await project.toolToken("shop")];
  const before = await project.history.receipts();

  for (const other of others) expect(await statusesOfEveryRoute(gateway, other)).toEqual(new Set([401]));
  const { port } = new URL(url);
  for (const headers of [
    { host: `rebound.example:${port}`, origin: `http://rebound.example:${port}` },
    { host: "127.0.0.1.rebound.example" },
    { host: "rebound.example", "x-forwarded-host": "localhost" },
    { origin: "https://elsewhere.example" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    { "sec-fetch-site": "same-site" },
  ]) {
    expect(await statusesOfEveryRoute(gateway, token, headers)).toEqual(new Set([403]));
  }
  expect(await project.history.receipts()).toHaveLength(before.length);

  const preflight = await fetch(`${url}/admin/v1/freeze`, {
    method: "OPTIONS",
    headers: { origin: "https://a.example" },
  });
  expect([preflight.status, preflight.headers.get("access-control-allow-origin")]).toEqual([403, null]);
  for (const host of [`localhost:${port}`, `[::1]:${port}`, `127.0.0.1:${port}`]) {
    expect(await statusOf(`${url}/metrics`, token, { host, origin: `http://${host}` })).toBe(200);
  }
});

test("a listed name works behind a TLS proxy, whether or not that keeps the Host header", async () => {
  const { url, token } = await startAdminGateway({ config: { admin: { hosts: "https://Spend.Example.com/" } } });
  const ask = (headers) => statusOf(`${url}/admin/v1/overview`, token, headers);
  const origin = "https://spend.example.com";
  expect(await ask({ host: "spend.example.com", origin, "sec-fetch-site": "same-origin" })).toBe(200);
  expect(await ask({ origin })).toBe(200);
  expect(await ask({ host: "spend.example.com", origin: `${origin}:8443` })).toBe(403);
  expect(await ask({ host: "other.example.com" })).toBe(403);
});

test("the listener of one program has no admin route, console or metrics", async () => {
  const { project, key, token } = await startAdminGateway();
  const { url } = await serverOf(project, { onlyKey: key });
  for (const path of ["/", "/console/main.js", "/openapi.json", "/metrics", "/admin/v1/overview"]) {
    expect([await statusOf(url + path, token), await statusOf(url + path, key)]).toEqual([401, 404]);
  }
});

test("a sign-in link works once, only to sign in, and not for long", async () => {
  const { project } = await startAdminGateway();
  const server = await serverOf(project);
  const holderOfLink = () => adminClient(server.url, new URL(server.signInLink()).hash.split("=")[1]);
  const [prompt, late] = [holderOfLink(), holderOfLink()];
  expect((await prompt("/overview")).status).toBe(401);
  expect((await prompt("/sign-in", {})).status).toBe(200);
  expect((await prompt("/sign-in", {})).status).toBe(401);
  setClock(Date.now() + SIGN_IN_LINK_MS);
  expect((await late("/sign-in", {})).status).toBe(401);
});

test("a session cannot prolong itself, and ends on signing out, on revocation and in time", async () => {
  const gateway = await startAdminGateway();
  const { url, project } = gateway;
  const signIn = async () => (await adminClient(url, await project.controlToken())("/sign-in", {})).body.session;
  const worksWith = async (session) => (await adminClient(url, session)("/overview")).status === 200;

  const key = await signIn();
  const session = adminClient(url, key);
  expect(await worksWith(key)).toBe(true);
  for (const path of ["/sign-in", "/control-tokens"]) expect((await session(path, {})).status).toBe(403);
  expect((await chat({ url, key })).status).toBe(401);
  expect((await post({ url, key }, "/v1/reconcile", {})).status).toBe(401);
  await session("/sign-out", {});
  expect(await worksWith(key)).toBe(false);

  const revoked = await signIn();
  await project.revokeControlTokens();
  expect([await worksWith(revoked), await worksWith(gateway.token)]).toEqual([false, false]);

  const aged = await signIn();
  setClock(Date.now() + CONSOLE_SESSION_MS);
  expect(await worksWith(aged)).toBe(false);
});

test("output that is no terminal gets no sign-in link, and the page allows nothing from outside", async () => {
  const { url, output } = await serve(writeConfig({ agents: { fixer: { budget: "USD 1" } } }));
  expect(output.stdout).toContain(`${url}/  (sign in with: chio token --control)`);
  expect(output.stdout + output.stderr).not.toContain("chio_");
  const page = await fetch(url);
  expect(await page.text()).toContain("console/main.js");
  expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
});

test("the admin API loads on its first use, and not at start-up", async () => {
  const folder = writeConfig({ agents: { fixer: { budget: "USD 1" } } });
  const { url, output } = await serve(folder, { env: TRACE_LOADS });
  await fetch(`${url}/healthz`);
  await expect.poll(() => modulesIn(output.stderr)).toContain("dist/server/server.js");
  expect(modulesIn(output.stderr)).not.toContain("dist/server/admin/api.js");
  await fetch(`${url}/admin/v1/overview`);
  await expect.poll(() => modulesIn(output.stderr)).toContain("dist/server/admin/api.js");
});
