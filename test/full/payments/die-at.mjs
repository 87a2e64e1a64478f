// Loaded into a gateway with --import. DIE_AT names a step of a purchase, like "before open", at which it is killed.
import { Settlements } from "../../../dist/payments/settlements.js";

const [when, step] = process.env.DIE_AT.split(" ");
const original = Settlements.prototype[step];

Settlements.prototype[step] = async function (...args) {
  if (when === "after") await original.apply(this, args);
  process.kill(process.pid, "SIGKILL");
};
