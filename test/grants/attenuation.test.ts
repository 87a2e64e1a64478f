import fc from "fast-check";
import { expect, test } from "vitest";
import { toMoney } from "../../src/core/money.js";
import { narrowGrants } from "../../src/grants/attenuation.js";
import { findGrant } from "../../src/grants/scope.js";

const SERVERS = ["models", "fs", "search"];
const TOOLS = ["read", "write", "other"];
const RESOURCES = SERVERS.flatMap((server) => TOOLS.map((tool) => ({ server, tool })));
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const tool = fc.constantFrom("*", "*", "read", "write");

const grant = fc.record({
  server_id: fc.constantFrom(...SERVERS),
  tool_name: tool,
  operations: fc.constant(["invoke", "delegate"]),
  constraints: fc.subarray([
    { type: "path_prefix", value: "/a" },
    { type: "max_args_size", value: 9 },
  ]),
  max_invocations: maybe(fc.integer({ min: 5, max: 9 })),
  max_cost_per_invocation: maybe(fc.integer({ min: 5, max: 9 }).map(toMoney)),
  max_total_cost: fc.integer({ min: 5, max: 9 }).map(toMoney),
});
const narrowing = fc.record({
  limit: fc.nat(6),
  perCall: fc.oneof(fc.constant(undefined), fc.nat(9)),
  maxCalls: fc.oneof(fc.constant(undefined), fc.nat(9)),
  allow: maybe(fc.array(fc.record({ server: fc.constantFrom("*", ...SERVERS), tool }), { minLength: 1, maxLength: 2 })),
});

const capsOf = ({ max_invocations, max_cost_per_invocation, max_total_cost }) =>
  [max_invocations, max_cost_per_invocation?.units, max_total_cost?.units].map(
    (cap) => cap ?? Number.POSITIVE_INFINITY,
  );

function expectNoWider(child, parent) {
  for (const resource of RESOURCES) {
    const own = child[findGrant(child, resource)];
    if (!own) continue;
    const inherited = parent[findGrant(parent, resource)];
    expect(own.constraints).toEqual(inherited.constraints);
    for (const [index, cap] of capsOf(own).entries()) expect(cap).toBeLessThanOrEqual(capsOf(inherited)[index]);
  }
}

test("no chain of delegations widens anything", () => {
  let delegations = 0;
  const neverWidens = (root, chain) => {
    let parent = root;
    for (const wanted of chain) {
      let child;
      try {
        child = narrowGrants(parent, wanted);
      } catch (error) {
        expect(error.code).toBe("scope");
        continue;
      }
      expectNoWider(child, parent);
      expectNoWider(child, root);
      parent = child;
      delegations++;
    }
  };
  const grants = fc.array(grant, { minLength: 2, maxLength: 5 });
  fc.assert(fc.property(grants, fc.array(narrowing, { minLength: 5, maxLength: 10 }), neverWidens), {
    seed: 5,
    numRuns: 500,
  });
  expect(delegations).toBeGreaterThan(500);
});

test("a child may equal its parent, and /tools/* gives it no model", () => {
  const parent = SERVERS.map((server_id) => ({
    server_id,
    tool_name: "*",
    operations: ["invoke", "delegate"],
    max_total_cost: toMoney(5),
  }));
  expect(narrowGrants(parent, { limit: 5 })).toEqual(parent);
  expect(narrowGrants(parent, { limit: 5, allow: [{ server: "*", tool: "*" }] })).toEqual(parent.slice(1));
  expect(() => narrowGrants(parent, { limit: 6 })).toThrow(/budget is above the parent's/);
});
