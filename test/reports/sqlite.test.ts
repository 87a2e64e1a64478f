import { newSqliteStore } from "../support/ledger.js";
import { reportsContract } from "./contract.js";

reportsContract(newSqliteStore);
