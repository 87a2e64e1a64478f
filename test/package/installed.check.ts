import { existsSync, mkdtempSync, readdirSync, symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { startSimulatedProvider } from "../../src/models/simulator/index.js";
import { examplesIn, PAGES } from "../docs/pages.js";
import { Consumer, run } from "./consumer.js";

// The second install replaces the first in the same project, which spares one compilation of SQLite.
const consumer = new Consumer();
afterAll(() => consumer.remove());
const nodeVersion = await consumer.node("--version");

async function packedTarball() {
  writeFileSync("dist/left-over.d.ts", "// Stands for the output of a source file that has since been deleted.\n");
  await run("npm", ["pack", "--pack-destination", consumer.folder]);
  return `file:${manifest.name}-${manifest.version}.tgz`;
}

const gitUrl = () => `git+${pathToFileURL(".").href.replace(/\/$/, "")}`;

describe.each([
  ["npm pack", packedTarball],
  ["a git URL", gitUrl],
])(`on Node ${nodeVersion}, installed from %s`, (_, source) => {
  beforeAll(async () => {
    const spec = await source();
    await consumer.install(`chio-spend@${spec}`, `@types/node@${manifest.devDependencies["@types/node"]}`);
    expect(consumer.readJson("package-lock.json").packages["node_modules/chio-spend"].resolved).toContain(spec);
  });

  test("the package has its licences and its console, and nothing without a source", () => {
    const installed = join(consumer.folder, "node_modules/chio-spend");
    const built = readdirSync(join(installed, "dist"), { recursive: true });
    const compiled = built.filter((path) => /\.(js|d\.ts)$/.test(path) && !path.startsWith("library/"));
    const hasSource = (path) => existsSync(join("src", path.replace(/(js|d\.ts)$/, "ts")));
    expect(compiled.filter((path) => !hasSource(path))).toEqual(["console/main.js"]);
    expect(built).toEqual(
      expect.arrayContaining(["command/LICENSES.txt", "library/LICENSES.txt", "cli/run/inside.js"]),
    );
    expect(readdirSync(installed)).toEqual(expect.arrayContaining(["LICENSE", "README.md", "dist"]));
  });

  test("the demo prints the refusal", async () => {
    expect(await consumer.chio(["demo", "--once"])).toContain("deny: budget, USD 1.35 committed of 2.00");
  });

  test("both official SDKs complete plain and streaming calls", async () => {
    const text = "Hello from the other side.";
    const { url, apiKey, project } = await serveNewProject(text);
    const messages = [{ role: "user", content: "Hello" }];

    const { completions } = new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0 }).chat;
    const chat = { model: "gpt-4o-mini", max_tokens: 100, messages };
    expect((await completions.create(chat)).choices[0].message.content).toBe(text);
    expect(await completions.stream(chat).finalContent()).toBe(text);

    const anthropic = new Anthropic({ baseURL: url, apiKey, maxRetries: 0 });
    const message = { model: "claude-haiku-4-5", max_tokens: 100, messages };
    expect((await anthropic.messages.create(message)).content[0].text).toBe(text);
    expect(await anthropic.messages.stream(message).finalText()).toBe(text);

    const allowed = await consumer.chio(["receipt", "list", "--outcome", "allow", "--json", ...project]);
    expect(allowed.split("\n")).toHaveLength(4);
  });

  test.each([
    ["chio-spend", "openProject"],
    ["chio-spend/verify", "isAuthoritativeSpendReceipt"],
    ["chio-spend/partner", "partnerFetch"],
    ["chio-spend/work", "signOffer"],
  ])("%s exports %s", async (entry, name) => {
    consumer.write("imports.js", `import { ${name} } from "${entry}"; console.log(typeof ${name});`);
    expect(await consumer.node("imports.js")).toBe("function");
  });

  test("the types resolve for a strict consumer who checks libraries too", async () => {
    const compilerOptions = { strict: true, skipLibCheck: false, noEmit: true, module: "NodeNext", types: ["node"] };
    consumer.write("tsconfig.json", JSON.stringify({ compilerOptions, files: ["usage.ts"] }));
    consumer.write("usage.ts", USAGE);
    expect(await consumer.node(resolve("node_modules/.bin/tsc"))).toBe("");
  });

  test("the manual's examples compile against them", async () => {
    // LangChain is not installed, and its page uses nothing of ours.
    const examples = PAGES.filter((page) => !page.endsWith("langchain.md")).flatMap(modulesIn);
    for (const [file, text] of examples) consumer.write(file, text);
    consumer.write("given.ts", GIVEN);
    const sdks = ["openai", "standardwebhooks", "@anthropic-ai", "@google", "@ai-sdk"];
    const links = sdks.map((name) => [resolve("node_modules", name), join(consumer.folder, "node_modules", name)]);
    for (const [target, link] of links) symlinkSync(target, link);
    onTestFinished(() => links.forEach(([, link]) => void unlinkSync(link)));

    const compilerOptions = { strict: true, skipLibCheck: true, noEmit: true, module: "NodeNext", types: ["node"] };
    const files = ["given.ts", ...examples.map(([file]) => file)];
    consumer.write("tsconfig.json", JSON.stringify({ compilerOptions, files }));
    expect(files).toContain("docs-library-md-0.ts");
    expect(await consumer.node(resolve("node_modules/.bin/tsc"))).toBe("");
  });
});

/** Each example becomes a file, with the imports of its whole page. */
function modulesIn(page) {
  const IMPORT = /^import .*\n/gm;
  const examples = examplesIn(page, "ts");
  const imports = [...new Set(examples.join("").match(IMPORT))].join("");
  return examples.map((text, at) => [`${page.replace(/\W/g, "-")}-${at}.ts`, imports + text.replace(IMPORT, "")]);
}

/** The names that the examples take from the text around them. */
const GIVEN = `declare global {
  const project: import("chio-spend").Project, office: import("chio-spend").AgentHandle;
  const acme: { capability: string; privateKey: string }, args: { page: number }, headers: Record<string, string>;
  const receipt: unknown, nonce: unknown;
  const input: string, output: string, text: string, rawBody: string, url: string;
  const publicKey: string, kernelKey: string, providerKey: string, secret: string, token: string;
  const readFile: typeof import("node:fs/promises").readFile, readPage: (args: object) => Promise<string>;
}`;

/** Follows a new user's steps, with a simulated provider that answers `text`. */
async function serveNewProject(text) {
  const provider = await startSimulatedProvider({ answer: () => ({ text }) });
  onTestFinished(() => provider.close());
  const env = {
    OPENAI_API_KEY: "made-up-openai-key",
    OPENAI_BASE_URL: `${provider.url}/v1`,
    ANTHROPIC_API_KEY: "made-up-anthropic-key",
    ANTHROPIC_BASE_URL: provider.url,
  };
  const project = ["--project", mkdtempSync(join(consumer.folder, "project-"))];
  await consumer.chio(["init", ...project], env);
  const apiKey = await consumer.chio(["token", "team", ...project], env);
  return { url: await consumer.serve(project, env), apiKey, project };
}

const USAGE = `
import { openProject } from "chio-spend";
import { isAuthoritativeSpendReceipt } from "chio-spend/verify";

const project = await openProject(".");
const fixer = await project.agent("fixer");
fixer.fetch satisfies typeof fetch;
const [refusal] = await project.history.receipts({ outcome: "deny", agent: fixer });
refusal?.describe() satisfies string | undefined;

// These two would compile if the types had decayed to any.
// @ts-expect-error
await project.agent(7);
// @ts-expect-error
isAuthoritativeSpendReceipt();
`;
