// What an operator does with a history. Each list maps a name to a function that does it once, or throws.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { MODELS } from "./history.mjs";
import { workload } from "./load.mjs";
import { freePort } from "./processes.mjs";

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();

/** Gives a function that fills in the words in capitals. */
export async function placeholdersOf(site) {
  const { teams, members, children } = site.cast;
  const [old] = JSON.parse(await site.ask("/admin/v1/export?cursor=2")).items.slice(-1);
  const values = {
    WORK: JSON.parse(await site.ask("/admin/v1/work")).items[0].id,
    TEAM: teams[0],
    AGENT: members[1],
    SPARE: members.at(-1),
    CHILD: children[1],
    ID: JSON.parse(old).id,
    MONTH: daysAgo(30),
    QUARTER: daysAgo(90),
  };
  return (text) => text.replace(/\b[A-Z]+\b/g, (name) => values[name] ?? name);
}

const jobsOf = (names, run) => new Map(names.map((name) => [name, () => run(name)]));

/** What the console's pages and a scraper ask for again and again. */
export function polls(site, fill) {
  const paths = `
    /overview /budgets?fold_over=20 /budget?agent=AGENT /forecasts /forecasts?agent=AGENT /holds?state=unknown /approvals
    /receipts /receipts?agent=AGENT&outcome=deny /receipts?since=MONTH /receipts/ID
    /spend?by=hour,model&top=5 /spend?by=day,agent&top=5&days=7 /spend?by=day,agent&top=5&days=30
    /spend?by=day,model&top=5&days=30&agent=TEAM /spend?by=day,model&top=5&since=QUARTER`;
  return jobsOf([...adminPaths(paths), "/metrics"], (path) => site.ask(fill(path)));
}

function adminPaths(text) {
  return text.match(/\S+/g).map((path) => `/admin/v1${path}`);
}

export async function requests(site, fill) {
  const paths = `
    /budgets /budgets?search=task-99 /spend /spend?by=session /export /kernel-keys
    /receipts?agent=nobody /receipts?outcome=cancelled /receipts?agent=CHILD&outcome=allow&since=QUARTER
    /log/checkpoint /log/proofs/ID /log/anchors /holds?state=open
    /payments /payments?agent=AGENT /payments?mismatched=true /payments?status=pending /rates
    /work /work?agent=dealer /work/WORK /allocations
    /market/listings /market/active /market/reputations /market/reputations?name=AGENT`;
  let delegated = 0;
  const posts = {
    "/keys": () => ({ agent: "AGENT" }),
    "/top-up": () => ({ agent: "AGENT", amount: "USD 1" }),
    "/freeze": () => ({ agent: "SPARE" }),
    "/revoke": () => ({ agent: "SPARE" }),
    "/delegate": () => ({ parent: "TEAM", name: `extra-${delegated++}`, budget: "USD 1" }),
  };
  const call = JSON.parse(workload({ bytes: 1000 }).body);
  return new Map([
    ...polls(site, fill),
    ...jobsOf(adminPaths(paths), (path) => site.ask(fill(path))),
    ...Object.entries(posts).map(([path, body]) => [
      `POST /admin/v1${path}`,
      () => site.ask(`/admin/v1${path}`, JSON.parse(fill(JSON.stringify(body())))),
    ]),
    ...(await decisions(site)),
    ["/v1/budget", () => site.ask("/v1/budget", undefined, site.headers)],
    ["POST /v1/chat/completions", () => site.ask("/v1/chat/completions", call, site.headers)],
  ]);
}

/** Each turn takes the next of those that wait. */
async function decisions(site) {
  const jobs = [];
  for (const [list, action, body] of [
    ["/holds?state=unknown", "/holds/ID/settle", { amount: "USD 0" }],
    ["/approvals?", "/approvals/ID/deny", {}],
  ]) {
    const { items } = JSON.parse(await site.ask(`/admin/v1${list}`));
    jobs.push([`POST /admin/v1${action}`, () => site.ask(`/admin/v1${action.replace("ID", items.pop().id)}`, body)]);
  }
  return jobs;
}

export function reports(site, fill) {
  const days = Array.from({ length: 31 }, (_, index) => daysAgo(index + 2).slice(0, 10));
  const rows = days.flatMap((day) => MODELS.map((model) => `${day},"${model}, input",0`));
  writeFileSync(join(site.folder, "month.csv"), ["start_time_iso,line_item,amount_value", ...rows].join("\n"));
  const groupings = ["agent", "model", "day", "session", "hour", "day,agent --since 7d", "model --agent TEAM"];
  return commandsOf(site, fill, [...groupings.map((by) => `report spend --by ${by}`), "report invoice month.csv"]);
}

function commandsOf(site, fill, lines) {
  return new Map(lines.map((line) => [`chio ${line}`, () => site.chio(fill(line).split(" "))]));
}

export function commands(site, fill) {
  const lines = `key, status, status --json, token AGENT, topup AGENT --amount $1, freeze SPARE, revoke SPARE, hold list,
    approval list, receipt list, receipt list --agent CHILD --since 30d, receipt list --outcome dropped,
    receipt explain ID, log checkpoint, log prove ID, price gpt-5, payment list, payment list --mismatched, work list,
    work show WORK, pool list, market list, market reputation, market reputation AGENT, doctor, apply`;
  let edits = 0;
  const applying = (edit) => () => {
    site.writeConfig(edit(site.config, ++edits));
    return site.chio(["apply"]);
  };
  return new Map([
    ...commandsOf(site, fill, lines.split(/,\s+/)),
    ...reports(site, fill),
    ["chio serve, until it answers", async () => (await site.startGateway(await freePort())).stop],
    ["chio apply, with one agent more", applying((text, count) => `${text}  added-${count}: { budget: USD 1 }\n`)],
  ]);
}

export function libraryCalls(project, fill) {
  const [agent, id] = [fill("AGENT"), fill("ID")];
  return new Map([
    ["project.status()", () => project.status()],
    ["project.holds()", () => project.holds()],
    ["(await project.agent(name)).budget()", async () => (await project.agent(agent)).budget()],
    ["project.history.receipts({ agent })", () => project.history.receipts({ agent, limit: 50 })],
    ["project.approvals()", () => project.approvals()],
    ["project.pools.list()", () => project.pools.list()],
    ["project.payments.list()", () => project.payments.list()],
    ["project.reports.spend()", () => project.reports.spend()],
    ["project.reports.forecasts()", () => project.reports.forecasts()],
    ["project.log.prove(id)", () => project.log.prove(id)],
    ["project.market.checkBehaviour()", () => project.market.checkBehaviour()],
  ]);
}

/** Each loads afresh in a tab that has signed in, until nothing on it waits for data. */
export async function consolePages(site, fill, browser) {
  const page = await browser.newPage();
  // A page that stayed open would go on asking. One of the same origin keeps the browser's process.
  const leave = () => page.goto(`${site.url}/healthz`);
  const failures = [];
  page.on("pageerror", ({ message }) => failures.push(message));
  page.on("response", (reply) => reply.url().includes("/admin/") && !reply.ok() && failures.push(reply.url()));
  await page.goto(site.url);
  await page.getByLabel("Control token").fill(site.controlToken);
  await page.keyboard.press("Enter");
  await page.locator("main h1").waitFor();
  await page.waitForFunction(() => localStorage.length > 0);
  await leave();
  const places = `budgets budgets/TEAM spend spend?range=30 receipts receipts/ID holds approvals
    payments work market evidence pools`;
  return jobsOf(
    places.match(/\S+/g).map((place) => `#/${place}`),
    async (place) => {
      await page.goto(`${site.url}/${fill(place)}`);
      await page.waitForFunction(() => document.querySelector("main h1") && !document.querySelector(".loading"));
      if (failures.length > 0) throw new Error(`the page ${place} failed: ${failures[0]}`);
      return leave;
    },
  );
}
