import type { AdminRoute } from "./route.js";
import { approvalRoutes } from "./routes/approvals.js";
import { budgetRoutes } from "./routes/budgets.js";
import { evidenceRoutes } from "./routes/evidence.js";
import { holdRoutes } from "./routes/holds.js";
import { keyRoutes } from "./routes/keys.js";
import { marketRoutes } from "./routes/market.js";
import { overviewRoutes } from "./routes/overview.js";
import { paymentRoutes } from "./routes/payments.js";
import { poolRoutes } from "./routes/pools.js";
import { receiptRoutes } from "./routes/receipts.js";
import { sessionRoutes } from "./routes/sessions.js";
import { spendRoutes } from "./routes/spend.js";
import { workRoutes } from "./routes/work.js";

/** The first route that matches a request answers it. */
export const ROUTES: AdminRoute[] = [
  ...overviewRoutes,
  ...budgetRoutes,
  ...spendRoutes,
  ...receiptRoutes,
  ...holdRoutes,
  ...approvalRoutes,
  ...keyRoutes,
  ...marketRoutes,
  ...workRoutes,
  ...poolRoutes,
  ...paymentRoutes,
  ...evidenceRoutes,
  ...sessionRoutes,
];
