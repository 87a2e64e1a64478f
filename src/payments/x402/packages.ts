import { loadPeer } from "../evm.js";

async function importAll() {
  const [http, v2, v1] = await Promise.all([
    import("@x402/core/http"),
    import("@x402/evm/exact/client"),
    import("@x402/evm/v1"),
  ]);
  return { ...http, ...v2, ...v1 };
}

export type X402Packages = Awaited<ReturnType<typeof importAll>>;

let loading: Promise<X402Packages> | undefined;

export function loadX402(): Promise<X402Packages> {
  loading ??= loadPeer(importAll, "viem @x402/core @x402/evm");
  return loading;
}
