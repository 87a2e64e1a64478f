store: ${STORE}
providers:
  openai: { api: openai, url: "${PROVIDER_URL}/v1", key: "${PROVIDER_KEY}" }
models:
  flat: { provider: openai, max_output_tokens: 128000, price: { input: 0, output: 10 } }
agents:
  team: { budget: USD 10 }
  fixer: { parent: team, budget: USD 2, approve_above: USD 1 }
