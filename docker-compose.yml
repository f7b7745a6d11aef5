# Temporal on PostgreSQL, its UI, and debate workers. See docs/deployment.md.
name: durable-debate

x-database-password: &database-password ${POSTGRES_PASSWORD:-temporal}

services:
  postgres:
    image: postgres:16.10
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *database-password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it sets itself up, it answers on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]
      interval: 3s
      retries: 40

  schema:
    image: temporalio/admin-tools:1.31.0
    restart: on-failure:3
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: *database-password
    volumes:
      - ./deploy:/deploy:ro
    command: [sh, /deploy/schema.sh]

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /deploy/temporal.yaml
    volumes:
      - ./deploy:/deploy:ro
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 3s
      retries: 40

  namespace:
    image: temporalio/admin-tools:1.31.0
    restart: on-failure:3
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    volumes:
      - ./deploy:/deploy:ro
    command: [sh, /deploy/namespace.sh]

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/"]
      interval: 10s
      retries: 12

  worker:
    build: .
    restart: unless-stopped
    init: true
    stop_grace_period: 200s # A call in flight may take 180.
    depends_on:
      namespace: { condition: service_completed_successfully }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      DEBATE_LOG_FORMAT: json
      # Each is passed on from your shell, if it is set there.
      ANTHROPIC_API_KEY:
      CLAUDE_CODE_OAUTH_TOKEN:
      GEMINI_API_KEY:
      CODEX_API_KEY:
      OPENAI_API_KEY:
    volumes:
      # Config, records, long texts, logins and the local model, shared by all workers.
      - worker-home:/home/debate
    healthcheck:
      test: [CMD-SHELL, "debate status --json | grep -q '\"running\": true'"]
      interval: 60s
      timeout: 20s
      start_period: 20s

volumes:
  database:
  worker-home:
