# See docs/deployment.md. The secrets come from the environment or from a .env file.
name: tickwright

x-redis-url: &redis-url redis://:${REDIS_PASSWORD:?make one with openssl rand -hex 24}@redis:6379

x-tickwright: &tickwright
  build:
    context: .
    dockerfile: infra/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 35s
  depends_on:
    redis:
      condition: service_healthy
  healthcheck:
    test:
      [CMD, node, -e, "fetch('http://127.0.0.1:7420/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
    interval: 10s

services:
  redis:
    image: redis:8-alpine
    user: redis
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?make one with openssl rand -hex 24}
    # The password goes in through standard input, because ps shows arguments to every user.
    command:
      - sh
      - -c
      - |
        exec redis-server /etc/redis.conf - <<END
        requirepass $$REDISCLI_AUTH
        END
    volumes:
      - ./infra/redis.conf:/etc/redis.conf:ro
      - redis-data:/data
    healthcheck:
      test: [CMD-SHELL, 'redis-cli ping | grep -q PONG']
      interval: 2s
      retries: 60

  api:
    <<: *tickwright
    command: [api]
    environment:
      REDIS_URL: *redis-url
      TICKWRIGHT_ADMIN_KEY: ${TICKWRIGHT_ADMIN_KEY:?make one with openssl rand -hex 24}
      TICKWRIGHT_WEBHOOK_SECRET: ${TICKWRIGHT_WEBHOOK_SECRET:-}
      TICKWRIGHT_PREVIOUS_WEBHOOK_SECRET: ${TICKWRIGHT_PREVIOUS_WEBHOOK_SECRET:-}
    ports:
      - '127.0.0.1:${PORT:-7420}:7420'

  worker:
    <<: *tickwright
    command: [worker, --config, config/tickwright.config.ts]
    # A worker exits once its calls have ended, and gives them TICKWRIGHT_SHUTDOWN_GRACE (an hour) at most.
    stop_grace_period: 61m
    environment:
      REDIS_URL: *redis-url
      TICKWRIGHT_WORKER_PORT: 7420
      TICKWRIGHT_ALERT_URL: ${TICKWRIGHT_ALERT_URL:-}
      TICKWRIGHT_ALERT_SECRET: ${TICKWRIGHT_ALERT_SECRET:-}
    volumes:
      - ${CONFIG_FOLDER:-./examples/quickstart}:/app/config:ro

volumes:
  redis-data:
