import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import type { Overview } from "../src/server/admin/routes/overview.js";
import { signOut } from "./api.js";
import { ActionDialog } from "./components/action.js";
import { Toasts } from "./components/toast.js";
import { Card, type ConsolePage, Empty, Icon, linkTo, Notice, PageHeader, type Place, useLive } from "./kit.js";
import type { Live } from "./live.js";
import { OverviewContext } from "./overview.js";
import { Unfreeze } from "./pages/budget-actions.js";
import { MAIN_PAGES, MORE_PAGES } from "./pages.js";
import { place } from "./router.js";
import { useStore } from "./store.js";
import { switchTheme } from "./theme.js";

export function Shell() {
  const here = useStore(place);
  const overview = useLive<Overview>("/overview");
  const page = here.page === "" ? MAIN_PAGES[0] : [...MAIN_PAGES, ...MORE_PAGES].find(({ name }) => name === here.page);
  const address = linkTo(page?.name ?? here.page, here.id);
  const main = useRef<HTMLElement>(null);
  const firstAddress = useRef<string | undefined>(address);
  // As on loading a new document, a keyboard or a screen reader starts again from the top.
  useEffect(() => {
    if (firstAddress.current === address) return;
    firstAddress.current = undefined;
    main.current?.focus();
    scrollTo(0, 0);
  }, [address]);

  return (
    <OverviewContext.Provider value={overview.data}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Sidebar current={page} overview={overview} />
      <main class="content" ref={main} tabIndex={-1}>
        <Banners overview={overview} />
        <Content key={address} page={page} here={here} />
      </main>
      <ActionDialog />
      <Toasts />
    </OverviewContext.Provider>
  );
}

function Sidebar({ current, overview: { data, error } }: { current?: ConsolePage; overview: Live<Overview> }) {
  const [isOpen, setOpen] = useState(false);
  const entry = (page: ConsolePage) => {
    const waiting = (data && page.waiting?.(data)) ?? 0;
    return (
      <a
        key={page.name}
        href={linkTo(page.name)}
        aria-current={page === current && "page"}
        onClick={() => setOpen(false)}
      >
        <Icon name={page.icon} />
        {page.title}
        {waiting > 0 && <span class="badge warn">{waiting}</span>}
      </a>
    );
  };
  return (
    <header class={isOpen ? "sidebar open" : "sidebar"}>
      <div class="brand">
        <img src="console/icon.svg" alt="" width={26} height={26} />
        <strong>Chio</strong>
        <span class={error ? "pulse lost" : "pulse"}>{error ? "Offline" : "Live"}</span>
        <button
          type="button"
          class="quiet menu"
          aria-label="Menu"
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          <Icon name="menu" />
        </button>
      </div>
      <nav aria-label="Console">
        {MAIN_PAGES.map(entry)}
        <hr />
        {MORE_PAGES.map(entry)}
        <button type="button" class="first" onClick={switchTheme}>
          <Icon name="theme" />
          Switch theme
        </button>
        <button type="button" onClick={signOut}>
          <Icon name="exit" />
          Sign out
        </button>
      </nav>
    </header>
  );
}

function Banners({ overview: { data, error } }: { overview: Live<Overview> }) {
  return (
    <>
      {data?.is_simulated && (
        <p class="simulated">
          <strong>Simulated traffic</strong> The kernel and the receipts are real. The provider and the money are not.
        </p>
      )}
      {error && data && <Notice tone="bad">These figures are no longer live. {error.message}</Notice>}
      {data?.is_frozen && (
        <Notice tone="warn" action={<Unfreeze />}>
          All agents are frozen, and every new call is refused.
        </Notice>
      )}
    </>
  );
}

function Content({ page, here }: { page?: ConsolePage; here: Place }) {
  const [fault] = useErrorBoundary((error) => console.error(error));
  if (page && !fault) return <page.View {...here} />;
  return (
    <>
      <PageHeader title={page?.title ?? "Not found"} />
      <Card>
        <Empty icon="alert" title={fault ? "This page could not be drawn" : "There is no such page"}>
          {fault ? "Reload it" : "Check the address"}, or go to the <a href={linkTo("budgets")}>budgets</a>.
        </Empty>
      </Card>
    </>
  );
}
