# A gateway on PostgreSQL. It reads ./chio.yaml, which needs the line `store: ${CHIO_STORE}`.
services:
  gateway:
    build: .
    restart: unless-stopped
    ports: ["127.0.0.1:4100:4100"]
    environment:
      CHIO_STORE: postgres://chio@database/chio
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      # These come from your shell, where they are set.
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
      GEMINI_API_KEY:
    volumes:
      - { type: bind, source: ./chio.yaml, target: /project/chio.yaml, read_only: true }
      - state:/project/.chio
    networks: [outside, ledger, agents]
    # Calls in flight get two minutes to finish.
    stop_grace_period: 130s
    depends_on:
      database: { condition: service_healthy }

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: chio
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["ledger:/var/lib/postgresql/data"]
    networks: [ledger]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, chio]
      interval: 2s
      retries: 30

networks:
  outside:
  ledger: { internal: true }
  # A container that joins only this network reaches http://gateway:4100, and neither a provider nor the database.
  agents: { internal: true }

volumes:
  state:
  ledger:
