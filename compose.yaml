# One server and two workers on PostgreSQL. docs/operations.md says how to start it.

x-evalgate: &evalgate
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    EVALGATE_DATABASE_URL: postgres://evalgate@postgres/evalgate
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    EVALGATE_SECRET_KEY: ${EVALGATE_SECRET_KEY:?set it in .env}
    EVALGATE_PUBLIC_URL: ${EVALGATE_PUBLIC_URL:-http://127.0.0.1:3000}
    EVALGATE_TRUST_PROXY: ${EVALGATE_TRUST_PROXY:-false}
    EVALGATE_ALLOW_HOSTS: ${EVALGATE_ALLOW_HOSTS:-}

services:
  server:
    <<: *evalgate
    command: serve --no-worker
    ports:
      - 127.0.0.1:3000:3000

  worker:
    <<: *evalgate
    command: worker
    deploy:
      replicas: 2

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: evalgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the image first runs a server that listens only on its socket.
      test: pg_isready -h 127.0.0.1 -U evalgate
      interval: 2s
      retries: 30

volumes:
  postgres:
