import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => join("docs", name)),
];

const FENCED = /^```(\w*)\n(.*?)^```$/gms;

export function read(path) {
  return readFileSync(join(ROOT, path), "utf8");
}

export function examplesIn(page, language) {
  return [...read(page).matchAll(FENCED)].filter((match) => match[1] === language).map((match) => match[2]);
}

export function linksIn(page) {
  return [...proseOf(page).matchAll(/\[([^[\]]*)\]\(([^)\s]+)\)/g)].map(([, text, target]) => ({ text, target }));
}

/** The anchors that GitHub gives a page's headings. */
export function anchorsIn(page) {
  return [...proseOf(page).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

/** Everything that a text sets in backticks. */
export function codeIn(text) {
  return [...text.replace(FENCED, "").matchAll(/`([^`]+)`/g)].map((match) => match[1]);
}

function proseOf(page) {
  return read(page).replace(FENCED, "");
}
