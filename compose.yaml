# A fleet on one Docker host. See docs/how-to/add-workers.md.
#
#   export REDIS_PASSWORD=$(openssl rand -hex 24) ANTHROPIC_API_KEY=...
#   docker compose up --detach --scale worker=4

x-redis-url: &redis-url redis://:${REDIS_PASSWORD:?set it, for example to `openssl rand -hex 24`}@redis:6379/0

services:
  redis:
    image: redis:7
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - ${REDIS_MAXMEMORY:-4gb}
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -qx PONG"]
      interval: 2s
      timeout: 3s
      retries: 30
    # This machine only: whoever can write to Redis can run commands on the workers.
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    volumes:
      - redis:/data
    restart: unless-stopped

  worker:
    build: .
    command: ["council", "worker", "--concurrency", "${WORKER_CONCURRENCY:-64}"]
    environment:
      COUNCIL_REDIS_URL: *redis-url
      # Docker's defaults stop bubblewrap; docs/how-to/add-workers.md says what to grant before setting "required".
      COUNCIL_SANDBOX: ${COUNCIL_SANDBOX:-auto}
      # Each is passed on only if it is set.
      ANTHROPIC_API_KEY:
      ANTHROPIC_AUTH_TOKEN:
      ANTHROPIC_BASE_URL:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      GOOGLE_API_KEY:
      GEMINI_API_KEY:
      GOOGLE_GEMINI_BASE_URL:
      OPENROUTER_API_KEY:
      OPENROUTER_BASE_URL:
      OLLAMA_API_KEY:
      OLLAMA_BASE_URL:
      OLLAMA_HOST:
      AZURE_OPENAI_ENDPOINT:
      AZURE_OPENAI_API_KEY:
      AZURE_TENANT_ID:
      AZURE_CLIENT_ID:
      AZURE_CLIENT_SECRET:
      AWS_REGION:
      AWS_DEFAULT_REGION:
      AWS_BEARER_TOKEN_BEDROCK:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      AWS_ENDPOINT_URL_BEDROCK_RUNTIME:
      GOOGLE_CLOUD_PROJECT:
      GOOGLE_CLOUD_LOCATION:
      GOOGLE_VERTEX_BASE_URL:
      # A path within the container, so mount the file too.
      GOOGLE_APPLICATION_CREDENTIALS:
      HTTP_PROXY:
      HTTPS_PROXY:
      NO_PROXY:
    # Reaps what commands leave, and passes SIGTERM on while Python is still starting.
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      redis:
        condition: service_healthy
    restart: unless-stopped

  # The page and the HTTP API. See docs/reference/http-api.md.
  serve:
    build: .
    command: ["council", "serve", "--host", "0.0.0.0", "--port", "8765"]
    environment:
      COUNCIL_REDIS_URL: *redis-url
      # If it is not set, `docker compose logs serve` shows a link with a fresh one.
      COUNCIL_TOKEN:
    # This machine only: there is no TLS, and whoever has the token can run commands on the workers.
    ports:
      - 127.0.0.1:${SERVE_PORT:-8765}:8765
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      redis:
        condition: service_healthy
    restart: unless-stopped

volumes:
  redis:
