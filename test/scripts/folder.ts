import { temporaryFolder, writeFiles } from "../support/folders.js";

/** The files are executable, so one can be a program. */
export const folderWith = (files) => writeFiles(temporaryFolder(), files, { mode: 0o755 });
