import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { signCapability } from "../../src/grants/capability.js";
import { encodeChain } from "../../src/grants/partners/headers.js";
import { generateKeyPair, partnerFetch } from "../../src/grants/partners/index.js";
import { signerOf } from "../../src/grants/partners/key-pair.js";
import { sweep } from "../../src/ledger/rules/recovery.js";
import { isAuthoritativeSpendReceipt } from "../../src/receipts/index.js";
import { chio, serve } from "../support/cli.js";
import { temporaryFolder, writeConfig } from "../support/folders.js";
import { budgetOf, chat, configFor, ENV, simulatedProvider } from "../support/gateway.js";
import { setClock } from "../support/ledger.js";
import { CHAT, callAs, capture, endOf, rowsIn, send, startPartnerGateway } from "./support.js";

test("a partner calls through the official SDKs, and is charged in our ledger", async () => {
  const { url, acme, project, provider } = await startPartnerGateway();
  const options = { apiKey: "unused", fetch: partnerFetch({ url, ...acme }) };
  const openai = new OpenAI({ ...options, baseURL: `${url}/v1` });
  await openai.chat.completions.create(CHAT);
  for await (const chunk of await openai.chat.completions.create({ ...CHAT, stream: true }))
    expect(chunk.id).toBeTruthy();
  await new Anthropic({ ...options, baseURL: url }).messages.create({
    ...CHAT,
    model: "claude-sonnet-4-5",
    max_tokens: 100,
  });
  expect((await openai.models.list()).data.map(({ id }) => id)).toContain("flat");

  const receipts = await project.history.receipts({ agent: "acme", outcome: "allow" });
  expect(receipts.filter((receipt) => isAuthoritativeSpendReceipt(receipt, project.publicKey))).toHaveLength(3);
  expect(receipts[0].capability_id).toBe(acme.capability.id);
  expect(receipts[0].metadata.attribution.subject_key).toBe(signerOf(acme.privateKey).publicKey);
  expect(Number((await budgetOf(project, "acme")).spent)).toBeGreaterThan(0);
  expect(JSON.stringify(provider.requests)).not.toContain("chio-proof");
});

test("a proof works once, across processes and restarts", async () => {
  const provider = await simulatedProvider();
  const home = temporaryFolder();
  const publicKey = (await chio(home, ["partner", "keygen", "acme.key"])).stdout;
  expect(statSync(join(home, "acme.key")).mode & 0o777).toBe(0o600);
  const folder = writeConfig(configFor(provider.url, { agents: { acme: { budget: "USD 2", public_key: publicKey } } }));
  const capability = (await chio(folder, ["partner", "capability", "acme"], { env: ENV })).stdout;
  const acme = { capability, privateKey: readFileSync(join(home, "acme.key"), "utf8") };
  const gateways = await Promise.all([serve(folder, { env: ENV }), serve(folder, { env: ENV })]);

  const request = await capture(gateways[0], acme);
  const ends = await Promise.all([...gateways, ...gateways].map((gateway) => endOf(send(gateway, request))));
  expect(ends.sort()).toEqual(["ok", "proof_replayed", "proof_replayed", "proof_replayed"]);

  for (const { child } of gateways) child.kill("SIGKILL");
  const restarted = await serve(folder, { env: ENV });
  expect(await endOf(send(restarted, request))).toBe("proof_replayed");
  const other = { ...(await capture(restarted, acme)), body: JSON.stringify({ ...CHAT, max_tokens: 5 }) };
  expect(await endOf(send(restarted, other))).toBe("proof_mismatch");
  expect(provider.requests).toHaveLength(1);
});

describe("refuses by name, and writes nothing", () => {
  const withHeaders = (request, headers) => ({ ...request, headers: { ...request.headers, ...headers } });
  const withProof = (request, change) => {
    const proof = JSON.parse(Buffer.from(request.headers["chio-proof"], "base64url"));
    const changed = { ...proof, body: { ...proof.body, ...change } };
    return withHeaders(request, { "chio-proof": Buffer.from(JSON.stringify(changed)).toString("base64url") });
  };
  const withChain = (request, text) =>
    withHeaders(request, {
      "chio-capability": request.headers["chio-capability"].slice(0, 65) + deflateSync(text).toString("base64url"),
    });

  test("a captured request that was altered, and credentials that are not whole", async () => {
    const gateway = await startPartnerGateway();
    const request = await capture(gateway, gateway.acme);
    const { capability } = gateway.acme;
    const { "chio-proof": proof, ...noProof } = request.headers;
    const cases = [
      ["proof_mismatch", { ...request, body: JSON.stringify({ ...CHAT, messages: [] }) }],
      ["proof_mismatch", { ...request, body: JSON.stringify({ ...CHAT, model: "gpt-4o" }) }],
      ["proof_mismatch", request, "/v1/responses"],
      ["proof_mismatch", request, "/v1/chat/completions?x=1"],
      ["proof_mismatch", withHeaders(request, { "idempotency-key": "k" })],
      ["proof_mismatch", withHeaders(request, { "anthropic-beta": "context-1m" })],
      ["proof_mismatch", withProof(request, { capability_id: "cap-other" })],
      ["proof_invalid", withProof(request, { nonce: "fresh" })],
      ["proof_invalid", withProof(request, { agent_key: generateKeyPair().publicKey })],
      ["proof_invalid", withHeaders(request, { "chio-proof": "A".repeat(5000) })],
      ["proof_invalid", { ...request, headers: noProof }],
      ["proof_invalid", { ...request, headers: { ...noProof, authorization: `Bearer ${gateway.key}` } }],
      ["capability_invalid", { ...request, headers: { "chio-proof": proof } }],
      ["capability_invalid", withChain(request, " ".repeat(5_000_000))],
      ["capability_invalid", withChain(request, "[".repeat(50_000))],
      ["capability_invalid", withChain(request, "[]")],
      ["capability_invalid", withChain(request, JSON.stringify([{ ...capability, expires_at: 2 ** 40 }]))],
      ["unknown_key", { ...request, headers: { authorization: `Bearer ${JSON.stringify(capability)}` } }],
    ];
    const receipts = await rowsIn(gateway, "receipts");
    const ends = await Promise.all(cases.map(([, ...altered]) => endOf(send(gateway, ...altered))));
    expect(ends).toEqual(cases.map(([name]) => name));
    expect([await rowsIn(gateway, "receipts"), await rowsIn(gateway, "proofs")]).toEqual([receipts, 0]);
    expect(await endOf(send(gateway, request))).toBe("ok");
  });

  test("a token that was never handed to a partner, even if the kernel's key signed it", async () => {
    const gateway = await startPartnerGateway();
    const { capability: child } = await gateway.project.delegate("fixer", { name: "a", budget: "USD 1" });
    const request = await capture(gateway, gateway.acme);
    const borrowed = withHeaders(withProof(request, { capability_id: child.id }), {
      "chio-capability": encodeChain([child]),
    });
    expect(await endOf(send(gateway, borrowed))).toBe("capability_invalid");

    const kernel = signerOf(readFileSync(join(gateway.folder, ".chio/kernel.key"), "utf8"));
    const { publicKey: subject, privateKey } = generateKeyPair();
    const { id, scope, issued_at, expires_at } = gateway.acme.capability;
    const capability = signCapability({ id, subject, scope, issued_at, expires_at }, kernel);
    expect(await endOf(callAs(gateway, { capability, privateKey }))).toBe("capability_invalid");
  });
});

test("a proof is fresh for 300 s, is then pruned, and stays dead if the clock goes back", async () => {
  const start = Date.now();
  setClock(start);
  const gateway = await startPartnerGateway();
  const [used, late] = [await capture(gateway, gateway.acme), await capture(gateway, gateway.acme)];
  setClock(start + 299_000);
  expect(await endOf(send(gateway, used))).toBe("ok");
  await gateway.project.ledger.commit(sweep, null);
  expect(await endOf(send(gateway, used))).toBe("proof_replayed");

  setClock(start + 300_000);
  expect(await endOf(send(gateway, late))).toBe("proof_expired");
  await gateway.project.ledger.commit(sweep, null);
  expect(await gateway.project.ledger.query({ sql: "SELECT id FROM proofs", params: [] })).toEqual([{ id: "pruned" }]);
  const early = await capture(gateway, gateway.acme);
  setClock(start + 1000);
  expect(await endOf(send(gateway, used))).toBe("proof_expired");
  expect(await endOf(send(gateway, early))).toBe("proof_invalid");
});

test("a proof that met a freeze cannot be sent again after it", async () => {
  const gateway = await startPartnerGateway();
  const request = await capture(gateway, gateway.acme);
  await gateway.project.freeze("acme");
  expect(await endOf(send(gateway, request))).toBe("frozen");
  await gateway.project.unfreeze("acme");
  expect(await endOf(send(gateway, request))).toBe("proof_replayed");
});

test("a partner has no way to a bearer key", async () => {
  const gateway = await startPartnerGateway();
  await expect(gateway.project.token("acme")).rejects.toThrow("chio partner capability");
  expect(await endOf(callAs(gateway, gateway.acme, { name: "a", budget: "USD 1" }, "/v1/delegate"))).toBe("scope");
  await expect(gateway.project.partnerCapability("fixer")).rejects.toThrow("is not a partner");

  gateway.settings.agents.fixer.public_key = generateKeyPair().publicKey;
  writeConfig(gateway.settings, gateway.folder);
  await gateway.project.apply();
  expect(await endOf(chat(gateway))).toBe("revoked");
});

test("the fetch signs for its own gateway only, and with the right key", async () => {
  const { url, acme } = await startPartnerGateway();
  await expect(partnerFetch({ url: `${url}/chio/v1`, ...acme })(`${url}/v1/models`)).rejects.toThrow("calls only");
  expect(() => partnerFetch({ url, ...acme, privateKey: generateKeyPair().privateKey })).toThrow("is not that of");
});
