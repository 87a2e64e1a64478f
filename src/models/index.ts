export { HistorySizes } from "./bounding/history.js";
export type { Meter } from "./bounding/meter.js";
export { type Counter, type Plan, planCall, type Tightening } from "./bounding/plan.js";
export { type Endpoint, findEndpoint, freeCall, PROTOCOLS, readRequest } from "./endpoints.js";
export type { EventFate, IncomingRequest, ModelRequest, Protocol, RequestHeaders } from "./protocols/protocol.js";
export { checkModels, type ModelMistake } from "./routing/check-models.js";
export type { ExplainedPrice, ModelExplanation } from "./routing/explain.js";
export { ModelTable } from "./routing/model-table.js";
export type { Route } from "./routing/route.js";
