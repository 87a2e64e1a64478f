import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const require = createRequire(import.meta.url);
const CACHE_FOLDER = fileURLToPath(new URL("../node_modules/.cache/solidity/", import.meta.url));

const SETTINGS = {
  evmVersion: "cancun",
  optimizer: { enabled: true, runs: 200 },
  // Without the metadata trailer, the bytecode depends on the code alone and not on comments or paths.
  metadata: { appendCBOR: false },
  outputSelection: { "main.sol": { "*": ["abi", "evm.bytecode.object", "evm.deployedBytecode.object"] } },
};

/** Compiles the contract `name` of `source`, which may import from installed packages. */
export function compile(source, name) {
  const input = { language: "Solidity", sources: { "main.sol": { content: source } }, settings: SETTINGS };
  const readImport = (path) => ({ contents: readFileSync(require.resolve(path), "utf8") });
  const output = JSON.parse(require("solc").compile(JSON.stringify(input), { import: readImport }));
  const errors = (output.errors ?? []).filter((problem) => problem.severity === "error");
  if (errors.length > 0) throw new Error(errors.map((error) => error.formattedMessage).join("\n"));
  const { abi, evm } = output.contracts["main.sol"][name];
  return { abi, bytecode: `0x${evm.bytecode.object}`, deployedBytecode: `0x${evm.deployedBytecode.object}` };
}

/** As `compile`, which takes seconds, but only once for each source and toolchain. */
export function compileCached(source, name) {
  const versions = ["solc", "@openzeppelin/contracts"].map((tool) => require(`${tool}/package.json`).version);
  const inputs = JSON.stringify([source, SETTINGS, versions]);
  const file = join(CACHE_FOLDER, `${name}-${createHash("sha256").update(inputs).digest("hex")}.json`);
  if (!existsSync(file)) {
    const draft = `${file}.${randomUUID()}`;
    mkdirSync(CACHE_FOLDER, { recursive: true });
    writeFileSync(draft, JSON.stringify(compile(source, name)));
    renameSync(draft, file);
  }
  return JSON.parse(readFileSync(file, "utf8"));
}
