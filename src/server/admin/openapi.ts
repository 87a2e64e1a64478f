import { z } from "zod";
import { VERSION } from "../../project/version.js";
import { ADMIN_ROOT, type AdminRoute } from "./route.js";
import { ROUTES } from "./routes.js";

type Schema = z.core.JSONSchema.JSONSchema;

const failure = z.object({ error: z.object({ code: z.string(), message: z.string() }) }).meta({ id: "Failure" });

let document: object | undefined;

/** OpenAPI 3.1, whose schemas are JSON Schema 2020-12 as zod writes it. */
export function openApiDocument(): object {
  document ??= describeRoutes();
  return document;
}

function describeRoutes(): object {
  const schemas: Record<string, unknown> = {};
  const convert = (schema: z.ZodType): Schema => {
    const written = JSON.stringify(z.toJSONSchema(schema, { io: "input" }));
    const { $schema: _dialect, $defs, ...rest } = JSON.parse(written.replaceAll("#/$defs/", "#/components/schemas/"));
    Object.assign(schemas, $defs);
    return rest;
  };
  const paths: Record<string, object> = {};
  for (const route of ROUTES) {
    const path = ADMIN_ROOT + route.path;
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: describeRoute(route, convert) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "chio-spend admin API", version: VERSION },
    security: [{ controlToken: [] }],
    paths,
    components: {
      schemas,
      securitySchemes: {
        controlToken: { type: "http", scheme: "bearer", description: "From `chio token --control`." },
      },
    },
  };
}

function describeRoute({ id, method, path, summary, input, output }: AdminRoute, convert: (of: z.ZodType) => Schema) {
  const { properties = {}, required = [], ...object } = convert(input);
  const placeOf = (name: string) => (path.includes(`{${name}}`) ? "path" : method === "GET" ? "query" : "body");
  const fields = Object.entries(properties);
  const inBody = fields.filter(([name]) => placeOf(name) === "body");
  const needed = required.filter((name) => placeOf(name) === "body");
  const body = { ...object, properties: Object.fromEntries(inBody), required: needed };
  return {
    operationId: id,
    summary,
    parameters: fields
      .filter(([name]) => placeOf(name) !== "body")
      .map(([name, schema]) => ({ name, in: placeOf(name), required: required.includes(name), schema })),
    requestBody: inBody.length > 0 ? { required: needed.length > 0, content: asJson(body) } : undefined,
    responses: {
      200: { description: "Done.", content: asJson(convert(output)) },
      default: { description: "Refused, with the reason.", content: asJson(convert(failure)) },
    },
  };
}

function asJson(schema: Schema) {
  return { "application/json": { schema } };
}
