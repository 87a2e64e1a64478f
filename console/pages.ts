import type { ConsolePage } from "./page.js";
import { approvalsPage } from "./pages/approvals.js";
import { budgetsPage } from "./pages/budgets.js";
import { evidencePage } from "./pages/evidence.js";
import { holdsPage } from "./pages/holds.js";
import { marketPage } from "./pages/market.js";
import { paymentsPage } from "./pages/payments.js";
import { poolsPage } from "./pages/pools.js";
import { receiptsPage } from "./pages/receipts.js";
import { spendPage } from "./pages/spend.js";
import { workPage } from "./pages/work.js";

/** What every operator uses. The console opens on the first. */
export const MAIN_PAGES: ConsolePage[] = [budgetsPage, spendPage, receiptsPage, holdsPage, approvalsPage];

/** The features that a project may do without. */
export const MORE_PAGES: ConsolePage[] = [paymentsPage, workPage, marketPage, evidencePage, poolsPage];
