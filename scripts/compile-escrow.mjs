// Rewrites the ABI and bytecode that the package ships. Run it after a change to contracts/Escrow.sol.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { compile } from "./solidity.mjs";

const ARTIFACT = fileURLToPath(new URL("../src/payments/escrow/artifact.ts", import.meta.url));
const biome = createRequire(import.meta.url).resolve("@biomejs/biome/bin/biome");

const source = readFileSync(new URL("../contracts/Escrow.sol", import.meta.url), "utf8");
const { abi, bytecode, deployedBytecode } = compile(source, "Escrow");
const withoutHints = (key, value) => (key === "internalType" ? undefined : value);

writeFileSync(
  ARTIFACT,
  `// Generated from contracts/Escrow.sol by scripts/compile-escrow.mjs. Do not edit.

export const ESCROW_ABI = ${JSON.stringify(abi, withoutHints)} as const;

export const ESCROW_BYTECODE: \`0x\${string}\` = "${bytecode}";

/** What a chain holds at the address of a genuine deployment. */
export const ESCROW_DEPLOYED_BYTECODE: \`0x\${string}\` = "${deployedBytecode}";
`,
);
execFileSync(process.execPath, [biome, "format", "--write", ARTIFACT], { stdio: "inherit" });
