import type { Store } from "./store.js";

/** For a store with one connection. A read waits for the end of a transaction, whose writes it would otherwise see. */
export function takingTurns(store: Store): Store {
  let lastEnd = Promise.resolve();

  /** Waits for every earlier turn, and gives the function that ends this one. */
  function turn(): Promise<() => void> {
    const earlier = lastEnd;
    return new Promise((start) => {
      lastEnd = new Promise((end) => earlier.then(() => start(end)));
    });
  }

  async function alone<Result>(read: () => Promise<Result>): Promise<Result> {
    const end = await turn();
    return read().finally(end);
  }

  return {
    ...store,
    read: (wanted) => alone(() => store.read(wanted)),
    query: (query) => alone(() => store.query(query)),
    async begin() {
      const end = await turn();
      try {
        const transaction = await store.begin();
        return {
          ...transaction,
          // A commit that fails is followed by a rollback.
          commit: (changes) => transaction.commit(changes).then(end),
          rollback: () => transaction.rollback().then(end),
        };
      } catch (error) {
        end();
        throw error;
      }
    },
  };
}
