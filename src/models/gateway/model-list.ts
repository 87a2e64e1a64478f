import type { ProviderApi } from "../settings.js";

const anthropicModel = (id: string) => ({ type: "model", id, display_name: id, created_at: "1970-01-01T00:00:00Z" });
const openaiModel = (id: string) => ({ id, object: "model", created: 0, owned_by: "chio" });
const geminiModel = (id: string) => ({
  name: `models/${id}`,
  displayName: id,
  supportedGenerationMethods: ["generateContent", "countTokens"],
});

/** Each API's own shape for one model, and for all of them on a single page. */
export const MODEL_LISTS: Record<ProviderApi, { one(id: string): object; all(ids: string[]): object }> = {
  openai: { one: openaiModel, all: (ids) => ({ object: "list", data: ids.map(openaiModel) }) },
  anthropic: {
    one: anthropicModel,
    all: (ids) => ({
      data: ids.map(anthropicModel),
      has_more: false,
      first_id: ids[0] ?? null,
      last_id: ids.at(-1) ?? null,
    }),
  },
  gemini: { one: geminiModel, all: (ids) => ({ models: ids.map(geminiModel) }) },
};
