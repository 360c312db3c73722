# asktell on PostgreSQL. See docs/operating.md.
#
#   (umask 077; printf 'POSTGRES_PASSWORD=%s\nASKTELL_TOKEN=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) >> .env)
#   docker compose up --detach --wait                      # one replica, at http://127.0.0.1:8080
#   docker compose --profile replicas up --detach --wait   # two behind a proxy, at http://127.0.0.1:8000
name: asktell

x-service: &service
  restart: unless-stopped
  logging:
    driver: local # It rotates its files, unlike the default.

x-replica: &replica
  <<: *service
  build: .
  environment:
    # The password has a variable of its own, where it needs no escaping.
    ASKTELL_DATABASE_URL: postgres://asktell@postgres/asktell
    PGPASSWORD: ${POSTGRES_PASSWORD:?put a random POSTGRES_PASSWORD in .env}
    ASKTELL_TOKEN: ${ASKTELL_TOKEN:?put a random ASKTELL_TOKEN in .env}
    ASKTELL_LOG: ${ASKTELL_LOG:-}
    ASKTELL_LOG_FORMAT: ${ASKTELL_LOG_FORMAT:-text}
  depends_on:
    postgres:
      condition: service_healthy
  read_only: true
  tmpfs: [/tmp] # Large CSV exports wait there.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 35s

services:
  postgres:
    <<: *service
    image: postgres:17
    environment:
      POSTGRES_USER: asktell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a random POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=asktell]
      interval: 2s
      timeout: 3s
      retries: 15
      start_period: 60s

  asktell:
    <<: *replica
    ports:
      - 127.0.0.1:${ASKTELL_PORT:-8080}:8080

  asktell-2:
    <<: *replica
    profiles: [replicas]

  proxy:
    <<: *service
    profiles: [replicas]
    image: caddy:2
    ports:
      - 127.0.0.1:${ASKTELL_PROXY_PORT:-8000}:8000
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - proxy:/data
    depends_on:
      asktell:
        condition: service_healthy
      asktell-2:
        condition: service_healthy

volumes:
  postgres:
  proxy:
