import fc from "fast-check";
import { expect, test } from "vitest";
import { layOut } from "../../src/grants/layout.js";
import { covers } from "../../src/grants/scope.js";

const resourcesOf = (...tools) =>
  fc.record({ server: fc.constantFrom("models", "a", "b"), tool: fc.constantFrom(...tools) });
const pattern = resourcesOf("*", "x", "y");
const rule = fc.record({ resource: fc.option(pattern, { nil: undefined }), constraint: fc.nat() });

test("the first grant that covers a call has every constraint on that call, and only an allowed call has one", () => {
  const property = fc.property(
    fc.array(pattern),
    fc.array(rule),
    resourcesOf("x", "y", "z"),
    (allow, constraints, call) => {
      const grant = layOut({ allow, constraints }).find((it) => covers(it.pattern, call));
      const applying = constraints.filter(({ resource }) => !resource || covers(resource, call));
      expect(grant && (grant.constraints ?? [])).toEqual(
        allow.some((it) => covers(it, call)) ? applying.map(({ constraint }) => constraint) : undefined,
      );
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});
