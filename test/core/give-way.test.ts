import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { uptimeMs } from "../../src/core/clock.js";
import { giveWay, noteCall } from "../../src/core/give-way.js";
import { READ_REST_RATIO } from "../../src/core/limits.js";

vi.mock("../../src/core/clock.js");
vi.mock("node:timers/promises", async (original) => ({ ...(await original()), setTimeout: vi.fn(async () => {}) }));

test("a long read rests in proportion to its step, and only if a call was waiting for it", async () => {
  const now = vi.mocked(uptimeMs).mockReturnValue(1000);
  noteCall();
  await giveWay();
  expect(sleep).not.toHaveBeenCalled();
  now.mockReturnValue(1003);
  setImmediate(noteCall);
  await giveWay();
  await giveWay();
  expect(sleep.mock.calls).toEqual([[3 * READ_REST_RATIO]]);
  now.mockReturnValue(1005);
  await giveWay(true);
  expect(sleep).toHaveBeenLastCalledWith(2 * READ_REST_RATIO);
  now.mockRestore();
});
