export const CONFIG_FILE = "chio.yaml";
export const STATE_FOLDER = ".chio";
export const DEFAULT_STORE = `${STATE_FOLDER}/ledger.db`;
export const KEY_FILE = `${STATE_FOLDER}/kernel.key`;
export const SUMMARY_FILE = `${STATE_FOLDER}/config-summary.json`;
