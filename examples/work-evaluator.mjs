// An evaluator command. It accepts an output that has the input's lines in sorted order.
import { readFileSync } from "node:fs";

const linesOf = (descriptor) => readFileSync(descriptor, "utf8").trim().split("\n");
const [output, input] = [linesOf(0), linesOf(3)];

console.log(output.join("\n") === input.sort().join("\n") ? "accept" : "reject");
