import { readdirSync, readFileSync } from "node:fs";
import { join, posix, sep } from "node:path";
import { parseSync, Visitor } from "oxc-parser";

/**
 * Maps each source file to what it imports, as `{ line, file }` for a relative import, `{ line, external }` for a
 * package or a module of Node's, and `{ line }` alone where the name is computed. Paths are relative to `root`.
 */
export function readImportGraph(root) {
  const files = readdirSync(root, { recursive: true })
    .filter((path) => /\.[cm]?[jt]s$/.test(path))
    .map((path) => path.replaceAll(sep, "/"))
    .sort();
  return new Map(files.map((file) => [file, importsOf(file, readFileSync(join(root, file), "utf8"))]));
}

/** Maps each file that `starts` lead to, themselves included, to the shortest chain of imports that gets there. */
export function reachableFrom(graph, starts) {
  const chains = new Map(starts.map((file) => [file, [file]]));
  for (const [from, chain] of chains) {
    for (const { file } of graph.get(from)) {
      if (graph.has(file) && !chains.has(file)) chains.set(file, [...chain, file]);
    }
  }
  return chains;
}

function importsOf(file, text) {
  const { program, errors } = parseSync(file, text);
  if (errors.length > 0) throw new Error(`${file} does not parse: ${errors[0].message}`);
  return specifierNodes(program).map((node) => ({
    line: text.slice(0, node.start).split("\n").length,
    ...resolve(file, node.value),
  }));
}

function specifierNodes(program) {
  const nodes = [];
  const addSource = (node) => nodes.push(node.source);
  new Visitor({
    ImportDeclaration: addSource,
    ImportExpression: addSource,
    ExportAllDeclaration: addSource,
    ExportNamedDeclaration: addSource,
    TSImportType: addSource,
    TSExternalModuleReference: (node) => nodes.push(node.expression),
    CallExpression: (node) => isRequire(node.callee) && nodes.push(node.arguments[0]),
  }).visit(program);
  return nodes.filter(Boolean);
}

function isRequire(callee) {
  return callee.name === "require" || callee.callee?.name === "createRequire";
}

function resolve(importer, specifier) {
  if (typeof specifier !== "string") return {};
  if (!specifier.startsWith(".")) return { external: specifier };
  return { file: posix.join(posix.dirname(importer), specifier).replace(/\.([cm]?)js$/, ".$1ts") };
}
