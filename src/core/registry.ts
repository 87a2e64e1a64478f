/**
 * Short-lived values by number. A Map would do, but one with a high turnover keeps its discarded
 * tables chained together, and every call that they mention then outlives the cheap kind of garbage collection.
 */
export class Registry<Value> {
  readonly #values: (Value | undefined)[] = [];
  readonly #free: number[] = [];

  /** The number is given out again once its value has been taken. */
  add(value: Value): number {
    const id = this.#free.pop() ?? this.#values.length;
    this.#values[id] = value;
    return id;
  }

  get(id: number): Value | undefined {
    return this.#values[id];
  }

  take(id: number): Value | undefined {
    const value = this.#values[id];
    if (value !== undefined) this.#free.push(id);
    this.#values[id] = undefined;
    return value;
  }

  values(): Value[] {
    return this.#values.filter((value) => value !== undefined);
  }
}
