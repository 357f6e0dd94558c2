# See docs/deploying.md. Passwords and any other settings go in a file called .env.
x-embedsite: &embedsite
  build:
    context: .
    args:
      EXTRAS: ${EXTRAS:-}
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgres://embedsite:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/embedsite
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis/0
    EMBEDSITE_LOG_FORMAT: json
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  healthcheck:
    test: ["CMD-SHELL", "find /tmp/alive -mmin -1 | grep -q ."]
    start_period: 2m

services:
  web:
    <<: *embedsite
    ports:
      - ${WEB_ADDRESS:-127.0.0.1:8000}:8000
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://localhost:8000/readyz')"]
      start_period: 5m

  worker:
    <<: *embedsite
    command: embedsite worker --no-chores --heartbeat /tmp/alive

  scheduler:
    <<: *embedsite
    command: embedsite scheduler --heartbeat /tmp/alive

  postgres:
    image: pgvector/pgvector:0.8.7-pg18
    restart: unless-stopped
    # The last two keep statements and rows, and so feedback, out of its log.
    command: >-
      postgres -c max_connections=200 -c shared_buffers=2GB -c maintenance_work_mem=2GB
      -c log_min_error_statement=panic -c log_error_verbosity=terse
    shm_size: 3gb
    environment:
      POSTGRES_USER: embedsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "localhost", "--username", "embedsite"]
      interval: 5s

  # It holds only wake-up calls and rate counters, so nothing of it is saved.
  redis:
    image: redis:8
    restart: unless-stopped
    command: ["redis-server", "--save", "", "--requirepass", "${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s

volumes:
  data:
  postgres:
