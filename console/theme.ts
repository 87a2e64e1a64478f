const THEME_ITEM = "chio-theme";

const { dataset } = document.documentElement;
dataset.theme = localStorage.getItem(THEME_ITEM) ?? "system";

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const shown = dataset.theme === "system" ? system : dataset.theme;
  const next = shown === "dark" ? "light" : "dark";
  dataset.theme = next === system ? "system" : next;
  localStorage.setItem(THEME_ITEM, dataset.theme);
}
