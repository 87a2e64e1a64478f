/** What a page is made of. */

export { get, post } from "./api.js";
export { Action } from "./components/action.js";
export { Copyable, Field, Search, Segments, Select, typedMoney } from "./components/fields.js";
export { Icon } from "./components/icon.js";
export { Badge, Card, Empty, Facts, Loaded, Notice, PageHeader, Stat, Stats, type Tone } from "./components/layout.js";
export { type Column, PagedTable, Pager, Table } from "./components/table.js";
export { AgentLink, countOf, Id, Json, Money, ReceiptLink, Rounded, Time } from "./components/values.js";
export { useLive, usePaged } from "./live.js";
export type { ConsolePage } from "./page.js";
export { linkTo, type Place, setQuery } from "./router.js";
