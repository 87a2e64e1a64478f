/** Something to call. In a pattern, either name may be `*`. */
export interface Resource {
  server: string;
  tool: string;
}

/** The tool server under which every model is a tool. */
export const MODELS_SERVER = "models";
/** The tool server named by receipts for the kernel's own events. */
export const KERNEL_SERVER = "chio";

export function formatResource({ server, tool }: Resource): string {
  return server === MODELS_SERVER || server === KERNEL_SERVER ? `/${server}/${tool}` : `/tools/${server}/${tool}`;
}

/** Reads `/models/NAME` or `/tools/SERVER/TOOL`. A model's name may itself contain slashes. */
export function parseResource(path: string): Resource | undefined {
  const [, model, server, tool] = /^\/?(?:models\/(.+)|tools\/([^/]+)\/(.+))$/.exec(path) ?? [];
  if (model !== undefined) return { server: MODELS_SERVER, tool: model };
  if (server === undefined || tool === undefined) return undefined;
  return server === MODELS_SERVER || server === KERNEL_SERVER ? undefined : { server, tool };
}
