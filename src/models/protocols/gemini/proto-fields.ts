import { Fields, malformed } from "../fields.js";

/** Reads protobuf's JSON form, in which `maxOutputTokens` may also be spelled `max_output_tokens`. */
export class ProtoFields extends Fields {
  override get(name: string): unknown {
    const snake = snakeCase(name);
    if (snake === name) return super.get(name);
    const [asCamel, asSnake] = [super.get(name), super.get(snake)];
    if (Object.hasOwn(this.value, name) && Object.hasOwn(this.value, snake)) {
      throw malformed(`${name} is also given as ${snake}; send one`);
    }
    return asCamel ?? asSnake;
  }

  /** The key under which a member stands, or would be added. */
  keyOf(name: string): string {
    return Object.hasOwn(this.value, snakeCase(name)) ? snakeCase(name) : name;
  }

  override object(name: string): ProtoFields | undefined {
    const found = super.object(name);
    return found instanceof ProtoFields ? found : undefined;
  }

  protected override child(value: Record<string, unknown>): Fields {
    return new ProtoFields(value);
  }
}

/** Holds only the names that this code asks for. */
const snakeCases = new Map<string, string>();

function snakeCase(name: string): string {
  const known = snakeCases.get(name);
  if (known) return known;
  const snake = name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  snakeCases.set(name, snake);
  return snake;
}
