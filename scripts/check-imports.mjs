// Checks the direction of every import under src, or under the folder given as an argument.

import { readImportGraph } from "./imports/graph.mjs";
import { findViolations } from "./imports/rules.mjs";

const root = process.argv[2] ?? "src";
const graph = readImportGraph(root);
const violations = findViolations(graph);

for (const violation of violations) console.error(`${root}/${violation}`);
console.log(`Checked the imports of ${graph.size} files. Violations: ${violations.length}.`);
process.exitCode = violations.length > 0 ? 1 : 0;
