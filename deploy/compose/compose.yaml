# A fleet on one machine. docs/operations.md says how to start and scale it.
x-toolsmith: &toolsmith
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  env_file: .env
  environment:
    TOOLSMITH_DATABASE_URL: postgres://toolsmith:${POSTGRES_PASSWORD:?set it in .env}@postgres/toolsmith
    TOOLSMITH_REDIS_URL: redis://redis
    TOOLSMITH_SECRET_KEY: ${TOOLSMITH_SECRET_KEY:?set it in .env}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  restart: unless-stopped
  # Toolsmith takes up to 25 seconds to finish its work, and 5 to send its last traces.
  stop_grace_period: 35s
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  api:
    <<: *toolsmith
    command: [api]
    ports: ["127.0.0.1:8787:8787"]

  worker:
    <<: *toolsmith
    command: [worker]
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    # Each Toolsmith process opens up to 16 connections.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: toolsmith
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the image's temporary first server does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=toolsmith]
      interval: 2s
      retries: 30
    restart: unless-stopped

  # It holds nothing that PostgreSQL does not, so it keeps nothing on disk.
  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.13.2
    volumes:
      - ../monitoring:/etc/toolsmith:ro
      - prometheus:/prometheus
    command: [--config.file=/etc/toolsmith/prometheus.yaml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

volumes:
  postgres:
  prometheus:
