import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Overview } from "../src/server/admin/routes/overview.js";

/** The shell reads the overview once for every page. */
export const OverviewContext = createContext<Overview | undefined>(undefined);

export function useOverview(): Overview | undefined {
  return useContext(OverviewContext);
}
