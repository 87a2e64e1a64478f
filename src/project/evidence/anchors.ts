/** Joins the policy's anchors with the secrets that only this process has. */

import { once } from "node:events";
import { resolve } from "node:path";
import { UsageError } from "../../core/errors.js";
import { urlProblem } from "../../core/url.js";
import { folderDestination, urlDestination } from "../../evidence/anchors/keepers.js";
import type { Destination } from "../../evidence/anchors/schedule.js";
import type { EvmNetwork } from "../../payments/evm.js";
import { ConfigFile } from "../config/file.js";
import type { Config, Mistake } from "../config/schema.js";
import type { PolicySettings } from "../stored-policy.js";

export function anchorUrlProblem(url: string): string | undefined {
  return urlProblem(url, "whole", "put a token in its path or query");
}

/** A destination whose secret is missing fails each delivery, so that it stops no other and its status says why. */
export async function destinationsOf(policy: PolicySettings, file: ConfigFile): Promise<Destination[]> {
  const { folder, url, network } = policy.anchors ?? {};
  const destinations: Destination[] = [];
  if (folder) destinations.push(folderDestination(resolve(file.directory, folder)));
  if (url) destinations.push(await revealedUrl(policy, file).then(urlDestination, unusableUrl));
  if (network) destinations.push(networkDestination(policy, file, network));
  return destinations;
}

function unusableUrl(error: unknown): Destination {
  return { kind: "url", address: "", deliver: () => Promise.reject(error) };
}

async function revealedUrl({ anchors }: PolicySettings, file: ConfigFile): Promise<string> {
  const url = (await revealed(anchors, ({ anchors }) => anchors, ["anchors"], file))?.url ?? "";
  const problem = anchorUrlProblem(url);
  if (problem) throw new UsageError(`anchors.url ${problem}`);
  return url;
}

function networkDestination(policy: PolicySettings, file: ConfigFile, name: string): Destination {
  return {
    kind: "network",
    address: String(policy.payments?.networks[name]?.chain_id),
    deliver({ checkpoint }, stop) {
      const publishing = withNetwork(policy, file, name, async (network) =>
        (await import("../../evidence/anchors/chain.js")).publishOnChain(network, checkpoint),
      );
      return stop ? unlessStopped(publishing, stop) : publishing;
    },
  };
}

async function unlessStopped<Result>(work: Promise<Result>, stop: AbortSignal): Promise<Result> {
  const done = new AbortController();
  const stopped = async () => {
    if (!stop.aborted) await once(stop, "abort", { signal: done.signal });
    throw new Error("the process stopped before the transaction was in a block");
  };
  return Promise.race([work, stopped()]).finally(() => done.abort());
}

/** Runs `use` on one of `payments.networks`. No error that leaves here quotes the RPC URL. */
export async function withNetwork<Result>(
  policy: PolicySettings,
  file: ConfigFile,
  name: string,
  use: (network: EvmNetwork) => Promise<Result>,
): Promise<Result> {
  const inFile = ({ payments }: Config) => payments?.networks[name];
  const settings = await revealed(policy.payments?.networks[name], inFile, ["payments", "networks", name], file);
  if (!settings) throw new UsageError(`There is no "${name}" under payments.networks.`);
  const { connectNetwork, onChain } = await import("../../payments/evm.js");
  const network = await connectNetwork(name, settings);
  return onChain(name, () => use(network));
}

async function revealed<Entry>(
  stored: Entry,
  entryOf: (config: Config) => Entry,
  path: string[],
  { directory, environment }: ConfigFile,
): Promise<Entry> {
  const { describeMistakes, reveal } = await import("../config/reveal.js");
  // The file is read afresh, since it may have been edited and applied since the process began.
  const loaded = await new ConfigFile(directory, environment).load().catch(() => undefined);
  const mistakes: Mistake[] = [];
  const entry = stored && reveal<Entry>(stored, loaded && entryOf(loaded.config), path, environment, mistakes);
  if (mistakes.length > 0) throw new UsageError(describeMistakes(mistakes));
  return entry;
}
