# One container with SQLite:          docker compose up -d
# PostgreSQL, a web server, workers:  docker compose up -d --scale worker=2 web worker
# The first start logs a link to /setup. Settings go in .env; see docs/install.md.

x-agentfix: &agentfix
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: [{path: .env, required: false}]
  volumes: ["data:/var/lib/agentfix"]
  cap_drop: [ALL]

# The trade-off: bubblewrap cannot make its namespaces under Docker's default seccomp, AppArmor and
# /proc rules, so these switch them off for the server. It still runs as an ordinary user with no
# capabilities and no Docker socket, and untrusted code still runs only inside bubblewrap.
# On Ubuntu 24.04 and later, load deploy/agentfix.apparmor and put APPARMOR_PROFILE=agentfix in .env.
x-sandbox: &sandbox
  security_opt: [seccomp=unconfined, "apparmor=${APPARMOR_PROFILE:-unconfined}", systempaths=unconfined, no-new-privileges]

x-inside: &inside
  AGENTFIX_LISTEN: ":8080"
  AGENTFIX_DATA_DIR: /var/lib/agentfix

x-database: &database
  AGENTFIX_DATABASE_URL: postgres://agentfix:${POSTGRES_PASSWORD:-agentfix}@postgres/agentfix?sslmode=disable

services:
  agentfix:
    <<: [*agentfix, *sandbox]
    environment: *inside
    ports: ["127.0.0.1:8080:8080"]

  # This one runs no sandbox, so it keeps all of Docker's rules.
  web:
    <<: *agentfix
    profiles: [cluster]
    environment: {<<: [*inside, *database], AGENTFIX_ROLE: web}
    ports: ["127.0.0.1:8080:8080"]
    depends_on: {postgres: {condition: service_healthy}}

  # Workers find the App that /setup saved in the shared volume, and restart until it is there.
  worker:
    <<: [*agentfix, *sandbox]
    profiles: [cluster]
    environment: {<<: [*inside, *database], AGENTFIX_ROLE: worker}
    depends_on: {postgres: {condition: service_healthy}}

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: agentfix
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-agentfix}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=agentfix]
      interval: 5s
      retries: 12

volumes:
  data:
  postgres:
