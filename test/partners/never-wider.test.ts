import fc from "fast-check";
import { expect, test } from "vitest";
import { toMoney } from "../../src/core/money.js";
import { Refusal } from "../../src/core/refusal.js";
import { SeedSigner } from "../../src/core/signer.js";
import { signCapability, signLink } from "../../src/grants/capability.js";
import { checkNarrowing } from "../../src/grants/partners/chain.js";
import { findWidening } from "../../src/grants/partners/containment.js";

const holder = new SeedSigner("01".repeat(32));
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
const small = fc.integer({ min: 1, max: 3 });
const money = fc.oneof(
  small.map((units) => ({ units, currency: "USD" })),
  small.map((cents) => toMoney(cents * 10_000)),
);
const constraint = fc.oneof(
  small.map((value) => ({ type: "max_args_size", value })),
  fc.constantFrom("/a", "/a/b", "/ab", "/a/../c", ["/a", "/c"]).map((value) => ({ type: "path_prefix", value })),
);
const fields = {
  server_id: fc.constantFrom("s", "t", "*"),
  tool_name: fc.constantFrom("x", "y", "*"),
  operations: fc.constantFrom(["invoke", "delegate"], ["invoke", "delegate"], ["invoke"]),
  constraints: fc.array(constraint, { maxLength: 2 }),
  max_invocations: optional(small),
  max_cost_per_invocation: optional(money),
  max_total_cost: optional(money),
};
const oneChange = fc.oneof(...Object.entries(fields).map(([name, value]) => value.map((it) => ({ [name]: it }))));
/** A step takes some of its parent's grants in any order and changes them a little, for better or worse. */
const step = fc.record({
  picks: fc.array(fc.tuple(fc.nat(), fc.array(oneChange, { maxLength: 2 })), { minLength: 1, maxLength: 3 }),
  longer: fc.constantFrom(0, 0, -1, 1),
});

const CALLS = ["s", "t", "u"].flatMap((server) => ["x", "y", "z"].map((tool) => ({ server, tool })));
const INPUTS = [1, 2, 3, 4].flatMap((size) =>
  ["/a/f", "/a/b/f", "/ab/f", "/c/f", "/d"].map((path) => ({ size, path })),
);

/** What a token alone would allow for a call, worked out with none of the product's code. */
function powers({ scope }, { server, tool }) {
  const grant = scope.grants.find((it) => [server, "*"].includes(it.server_id) && [tool, "*"].includes(it.tool_name));
  if (!grant) return undefined;
  const micros = (cap) => (cap ? cap.units * (cap.currency === "USD" ? 10_000 : 1) : Infinity);
  const passes = ({ size, path }, { type, value }) =>
    type === "max_args_size"
      ? size <= value
      : [value].flat().some((it) => path.startsWith(`${it.replace("/a/..", "")}/`));
  return [
    micros(grant.max_total_cost),
    micros(grant.max_cost_per_invocation),
    grant.max_invocations ?? Infinity,
    Number(grant.operations.includes("delegate")),
    ...INPUTS.map((input) => Number(grant.constraints.every((it) => passes(input, it)))),
  ];
}

function childOf(parent, { picks, longer }) {
  const { grants } = parent.scope;
  const link = signLink({ capability_id: parent.id, delegatee: holder.publicKey, timestamp: 0 }, holder);
  const terms = {
    id: `${parent.id}+`,
    subject: holder.publicKey,
    scope: { grants: picks.map(([index, changes]) => Object.assign({}, grants[index % grants.length], ...changes)) },
    issued_at: 0,
    expires_at: parent.expires_at + longer,
    delegation_chain: [...(parent.delegation_chain ?? []), link],
  };
  return signCapability(terms, holder);
}

function isAccepted(parent, child) {
  try {
    checkNarrowing(parent, child);
    return true;
  } catch (error) {
    if (error instanceof Refusal && error.code === "scope") return false;
    throw error;
  }
}

test("no chain of offline narrowings that the kernel accepts widens anything", () => {
  const seen = { accepted: 0, refused: 0, deep: 0 };
  const roots = fc.array(fc.record(fields), { minLength: 1, maxLength: 3 });
  const property = fc.property(roots, fc.array(step, { minLength: 6, maxLength: 6 }), (grants, steps) => {
    const chain = [{ id: "cap", subject: holder.publicKey, scope: { grants }, issued_at: 0, expires_at: 100 }];
    for (const next of steps) {
      const child = childOf(chain.at(-1), next);
      const accepted = isAccepted(chain.at(-1), child);
      seen[accepted ? "accepted" : "refused"]++;
      if (!accepted) continue;
      for (const ancestor of chain) {
        const widened = CALLS.filter((call) => {
          const [own, held] = [powers(child, call), powers(ancestor, call)];
          return own && (!held?.[3] || own.some((power, index) => power > held[index]));
        });
        expect([widened, child.expires_at > ancestor.expires_at]).toEqual([[], false]);
      }
      if (chain.push(child) > 3) seen.deep++;
    }
  });
  fc.assert(property, { seed: 4, numRuns: 400, endOnFailure: true });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(30);
});

test("a wildcard cannot shed the terms of a grant that comes before it", () => {
  const loose = { server_id: "s", tool_name: "*", operations: ["invoke", "delegate"] };
  const tight = { ...loose, tool_name: "x", constraints: [{ type: "path_prefix", value: "/a" }] };
  expect(findWidening([tight, loose], [loose])).toContain("path_prefix");
  expect(findWidening([tight, loose], [loose, tight])).toContain("path_prefix");
  expect(findWidening([tight, loose], [tight, loose])).toBeUndefined();
  expect(findWidening([tight], [{ ...tight, constraints: [{ type: "path_prefix", value: "/a/b" }] }])).toBeUndefined();
});
