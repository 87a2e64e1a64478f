// A throw-away EVM chain on loopback, with a dollar token and funded accounts, for examples and tests.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { createTestClient, createWalletClient, getAddress, http, parseEther, publicActions } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";
import { compileCached } from "../../scripts/solidity.mjs";

export { compileCached };

const POLLING_INTERVAL_MS = 20;
const KEEPER = fileURLToPath(new URL("chain-keeper.mjs", import.meta.url));
const TOKEN_SOURCE = readFileSync(new URL("chain-token.sol", import.meta.url), "utf8");

/** Starts anvil, which mines each transaction at once, and deploys the token. `args` go to anvil. */
export async function startChain({ args = [] } = {}) {
  const artifact = compileCached(TOKEN_SOURCE, "TestDollar");
  const { url, stop } = await startAnvil(args);
  const connection = { chain: foundry, transport: http(url), pollingInterval: POLLING_INTERVAL_MS, cacheTime: 0 };
  const client = createTestClient({ ...connection, mode: "anvil" }).extend(publicActions);

  async function mined(hash) {
    const receipt = await client.waitForTransactionReceipt({ hash: await hash });
    if (receipt.status !== "success") throw new Error(`Transaction ${receipt.transactionHash} reverted.`);
    return receipt;
  }

  /** A new account with a made-up key, ether for gas, and `tokens` millionths of a test dollar. */
  async function account({ tokens = 0n } = {}) {
    const key = generatePrivateKey();
    const wallet = createWalletClient({ ...connection, account: privateKeyToAccount(key) }).extend(publicActions);
    const { address } = wallet.account;
    await client.setBalance({ address, value: parseEther("100") });
    if (tokens > 0n) await mined(wallet.writeContract({ ...tokenCall("mint"), args: [address, tokens] }));
    return { key, address, wallet };
  }

  async function deploy({ abi, bytecode }, constructorArgs = []) {
    const { wallet } = await account();
    return getAddress((await mined(wallet.deployContract({ abi, bytecode, args: constructorArgs }))).contractAddress);
  }

  const token = { address: await deploy(artifact), abi: artifact.abi, name: "Test Dollar", version: "1", decimals: 6 };
  const tokenCall = (functionName) => ({ address: token.address, abi: token.abi, functionName });

  return {
    url,
    id: foundry.id,
    network: `eip155:${foundry.id}`,
    client,
    token,
    account,
    deploy,
    mined,
    stop,
    balanceOf: (address) => client.readContract({ ...tokenCall("balanceOf"), args: [address] }),
    /** Moves the chain's clock on for good, so a test that does this needs a chain of its own. */
    async warp(seconds) {
      await client.increaseTime({ seconds });
      await client.mine({ blocks: 1 });
    },
  };
}

async function startAnvil(args) {
  const command = [KEEPER, anvilBinary(), "--host", "127.0.0.1", "--port", "0", "--accounts", "1", ...args];
  const keeper = spawn(process.execPath, command, { env: { NO_COLOR: "1" }, stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(keeper, "close");
  const url = await new Promise((resolve, reject) => {
    createInterface(keeper.stdout).on("line", (line) => {
      if (line.startsWith("Listening on ")) resolve(`http://${line.slice("Listening on ".length)}`);
    });
    closed.then(() => reject(new Error("anvil ended before it listened.")), reject);
  });
  return {
    url,
    async stop() {
      keeper.stdin.end();
      await closed;
    },
  };
}

/** The binary comes in a package for each platform. Its wrapper would only add a process. */
function anvilBinary() {
  const platform = `${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
  const file = process.platform === "win32" ? "anvil.exe" : "anvil";
  return createRequire(import.meta.url).resolve(`@foundry-rs/anvil-${platform}/bin/${file}`);
}
