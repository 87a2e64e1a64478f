import type { ComponentType } from "preact";
import type { Overview } from "../src/server/admin/routes/overview.js";
import type { IconName } from "./components/icon.js";
import type { Place } from "./router.js";

/** An entry in the navigation, with everything under `#/NAME`. */
export interface ConsolePage {
  name: string;
  title: string;
  icon: IconName;
  View: ComponentType<Place>;
  /** How many things on the page await the operator. */
  waiting?(overview: Overview): number;
}
