import { decodeAbiParameters, parseAbiParameters, toHex } from "viem";
import { expect, test, vi } from "vitest";
import { parseCheckpoint } from "../../../src/receipts/index.js";
import { expectHonest, schemaErrors } from "../../evidence/support.js";
import { PRICE, sharedChain, x402World } from "../../payments/support.js";
import { chio } from "../../support/cli.js";
import { temporaryFolder, writeConfig } from "../../support/folders.js";
import { openTestProject } from "../../support/gateway.js";
import { deployEas, deployVerax } from "./contracts.js";

vi.setConfig({ testTimeout: 180_000 });

const chain = sharedChain();

async function anchoredProject(rpc = chain.url) {
  const networks = { local: { chain_id: chain.id, rpc, key: "${WALLET_KEY}" } };
  const config = { agents: { fixer: { budget: "USD 1" } }, payments: { networks }, anchors: { network: "local" } };
  return openTestProject(writeConfig(config), { WALLET_KEY: (await chain.account()).key });
}

const verify = (project, bundle) =>
  chio(temporaryFolder(), ["log", "verify", "-", "--key", project.publicKey, "--rpc", chain.url], {
    input: JSON.stringify(bundle),
  });

test("a bundle's anchor verifies against the chain outside the project, and another transaction does not", async () => {
  const project = await anchoredProject();
  const { id } = await project.freeze();
  await expect(project.log.prove(id, { anchored: true })).rejects.toThrow("No anchor on a chain covers");
  await project.log.anchor();
  await project.unfreeze();
  const [later] = await project.log.anchor();
  const bundle = await project.log.prove(id, { anchored: true });
  expect(await verify(project, bundle)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/among the 2 receipts.*\nChain 31337 has the checkpoint in block \d+/),
  });
  for (const transaction of [later.transaction, `0x${"0".repeat(64)}`]) {
    expect(await verify(project, { ...bundle, anchor: { ...bundle.anchor, transaction } })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("AnchorNotOnChain"),
    });
  }
  expect(await verify(project, { ...bundle, anchor: undefined })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("AnchorMissing"),
  });
});

test("a node that fails is reported without its URL", async () => {
  const [{ failure }] = await (await anchoredProject(`${chain.url}/s3cret`)).log.anchor();
  expect(failure).toMatch(/^A request to the network local failed/);
  expect(failure).not.toContain("s3cret");
});

test.for([
  ["eas", deployEas],
  ["verax", deployVerax],
])("an attestation is read back from the real %s contracts, and is refused as a proof", async ([service, deploy]) => {
  const [{ abi, address, portal = address }, project] = [await deploy(chain), await anchoredProject()];
  // The second finds its schema registered.
  await project.log.attest(service, { contract: portal });
  await project.freeze();
  const projection = await project.log.attest(service, { contract: portal });
  const { origin, root } = parseCheckpoint(await project.log.checkpoint());
  expect(projection).toMatchObject({ service, origin, size: 2, root: root.toString("base64") });
  expect(schemaErrors("attestation-projection", projection)).toEqual([]);

  const stored = await chain.client.readContract({
    abi,
    address,
    functionName: "getAttestation",
    args: [projection.attestation_id],
  });
  expect(
    decodeAbiParameters(parseAbiParameters("string, uint64, bytes32"), stored.data ?? stored.attestationData),
  ).toEqual([origin, 2n, toHex(root)]);
  expect(await verify(project, projection)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("AttestationIsNotProof"),
  });
});

test("a payment that settles late is pending in the report, then settled, and its ledger passes the audit", async () => {
  let settle;
  const paid = ({ honest }) => {
    settle = honest;
    return Response.json({ weather: "fine" });
  };
  const { project, buyer, url, checked } = await x402World(chain, { paid });
  await buyer.buy(url);
  const figures = async () => {
    await expectHonest(project.ledger, project.publicKey);
    const { exposurePositions, settlementReconciliation } = await project.log.comptroller();
    return { ...exposurePositions[0], ...settlementReconciliation };
  };
  expect(await figures()).toMatchObject({ pendingUnits: Number(PRICE), settledUnits: 0, pendingReceipts: 1 });
  await settle();
  await checked();
  expect(await figures()).toMatchObject({
    pendingUnits: 0,
    settledUnits: Number(PRICE),
    settledReceipts: 1,
    pendingReceipts: 0,
  });
});
