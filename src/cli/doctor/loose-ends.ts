import { resolve } from "node:path";
import { formatResource, MODELS_SERVER, type Resource } from "../../core/resource.js";
import { covers } from "../../grants/scope.js";
import type { ConfigFile } from "../../project/config/file.js";
import type { LoadedConfig } from "../../project/config/load.js";
import { withKnownUrls } from "../../project/config/providers.js";
import type { Config } from "../../project/config/schema.js";
import { WORK_SERVER } from "../../work/settings.js";
import { findProgram } from "../run/launch.js";

/** What a valid config says that its writer can hardly have meant. Each would otherwise show only as a refused call. */
export async function looseEnds(file: ConfigFile): Promise<string[]> {
  const loaded = await file.load();
  return [
    ...(await unknownResources(loaded.config, file)),
    ...unusable(loaded),
    ...missingPrograms(loaded.config, file),
  ];
}

async function unknownResources(config: Config, { environment }: ConfigFile): Promise<string[]> {
  const isOneModel = ({ server, tool }: Resource) => server === MODELS_SERVER && tool !== "*";
  // The price catalogue is slow to load.
  const routing = Object.values(config.agents).some(({ allow }) => allow?.some(isOneModel))
    ? await import("../../models/routing/model-table.js")
    : undefined;
  const models = routing && new routing.ModelTable(withKnownUrls(config.providers, environment), config.models);
  const servers = new Set(["*", MODELS_SERVER, ...serversOf(config), ...(config.work ? [WORK_SERVER] : [])]);
  const exists = (it: Resource) => (isOneModel(it) ? models?.has(it.tool) : servers.has(it.server));
  return Object.entries(config.agents).flatMap(([agent, { allow = [] }]) =>
    allow
      .filter((it) => !exists(it))
      .map((it) => `${agent} is allowed ${formatResource(it)}, which nothing here serves.`),
  );
}

function unusable({ config, policy }: LoadedConfig): string[] {
  const isAllowed = (server: string) =>
    policy.agents.some(({ allow }) => allow.some((it) => covers({ server, tool: "*" }, it)));
  return serversOf(config)
    .filter((server) => !isAllowed(server))
    .map((server) => `No agent may use ${server} yet. Give one allow: [/models/*, /tools/${server}/*]`);
}

function missingPrograms({ tools }: Config, { directory }: ConfigFile): string[] {
  return Object.entries(tools).flatMap(([name, { command, env }]) => {
    const program = command?.[0];
    if (program === undefined || program.includes("${") || env?.PATH) return [];
    const isThere = findProgram(program.includes("/") ? resolve(directory, program) : program);
    return isThere ? [] : [`The command of the tool server ${name} is not found from this shell.`];
  });
}

function serversOf({ tools, payments }: Config): string[] {
  return [...Object.keys(tools), ...Object.keys(payments?.sellers ?? {})];
}
