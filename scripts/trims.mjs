/** Work that a package does as it loads, which chio has no use for: the file, its text, and what takes that text's place. */
const TRIMS = [
  // It is only for subcommands that are programs of their own.
  ["commander/lib/command.js", "require('node:child_process')", "undefined"],
  // It is only for the native driver.
  ["pg/lib/connection-parameters.js", "require('dns')", "undefined"],
  // On Node 20 the check loads all of fetch, which takes as long as connecting.
  ["pg/lib/stream.js", "if (isCloudflareRuntime())", "if (false)"],
];

/** A bundler's plugin that makes those changes, and fails if a package no longer has the text. */
export const trims = {
  name: "trims",
  transform(code, id) {
    const [file, text, replacement] = TRIMS.find(([file]) => id.replaceAll("\\", "/").endsWith(`/${file}`)) ?? [];
    if (file === undefined) return null;
    if (!code.includes(text)) throw new Error(`${file} no longer has: ${text}`);
    return code.replace(text, replacement);
  },
};
