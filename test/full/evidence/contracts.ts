/** The published EAS and Verax contracts, deployed from their own packages' bytecode. */

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseEventLogs } from "viem";
import { compileCached } from "../../../examples/support/chain.mjs";
import { temporaryFolder } from "../../support/folders.js";

/** Packed and not installed, since they depend on whole toolchains. */
function artifactsOf(spec, subfolder) {
  const cwd = temporaryFolder();
  const tarball = execFileSync("npm", ["pack", "--silent", "--ignore-scripts", spec], { cwd, encoding: "utf8" }).trim();
  execFileSync("tar", ["xzf", tarball], { cwd });
  return (path) => {
    const { abi, bytecode } = JSON.parse(readFileSync(join(cwd, "package", subfolder, `${path}.json`), "utf8"));
    return { abi, bytecode: bytecode.object ?? bytecode };
  };
}

export async function deployEas(chain) {
  const artifact = artifactsOf("@ethereum-attestation-service/eas-contracts@1.9.0", "artifacts/contracts");
  const registry = await chain.deploy(artifact("SchemaRegistry.sol/SchemaRegistry"));
  const eas = artifact("EAS.sol/EAS");
  return { abi: eas.abi, address: await chain.deploy(eas, [registry]) };
}

const PROXY = `// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.24;
import {Proxy} from "@openzeppelin/contracts/proxy/Proxy.sol";
contract FixedProxy is Proxy {
  address private immutable target;
  constructor(address to) { target = to; }
  function _implementation() internal view override returns (address) { return target; }
}`;

/** Verax's registries work only behind proxies. Gives a default portal, and the registry of attestations. */
export async function deployVerax(chain) {
  const artifact = artifactsOf("@verax-attestation-registry/verax-contracts@9.0.0", "build");
  const { wallet } = await chain.account();
  const send = (contract, functionName, ...args) =>
    chain.mined(wallet.writeContract({ ...contract, functionName, args }));
  const deploy = async (name, args = []) => {
    const address = await chain.deploy(compileCached(PROXY, "FixedProxy"), [await chain.deploy(artifact(name), args)]);
    const contract = { abi: artifact(name).abi, address };
    await send(contract, "initialize");
    return contract;
  };
  const router = await deploy("Router");
  const registries = {};
  for (const kind of ["Attestation", "Module", "Portal", "Schema"]) {
    registries[kind] = await deploy(`${kind}Registry`, kind === "Portal" ? [true] : []);
    await send(router, `update${kind}Registry`, registries[kind].address);
    await send(registries[kind], "updateRouter", router.address);
  }
  await send(registries.Portal, "setIsTestnet", true);
  const { logs } = await send(registries.Portal, "deployDefaultPortal", [], "Test", "A test portal", false, "Tests");
  const [registered] = parseEventLogs({ abi: registries.Portal.abi, logs, eventName: "PortalRegistered" });
  return { portal: registered.args.portalAddress, ...registries.Attestation };
}
