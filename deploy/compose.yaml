# Cauce on one host. It needs a .env file beside it: see docs/kubernetes.md.
name: cauce

x-service: &service
  image: cauce:0.1.0
  build: ..
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9090/readyz')"]
    interval: 10s
    start_period: 60s
  # Also the order of stopping: an engine needs the journal to finish its work.
  depends_on:
    journal: {condition: service_healthy}

x-environment: &environment
  CAUCE_HEALTH_LISTEN: 0.0.0.0:9090
  CAUCE_CLUSTER_TOKEN: ${CAUCE_CLUSTER_TOKEN:?set it in .env}

x-database: &database
  CAUCE_DATABASE_URL: postgresql://cauce:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/cauce

x-credentials: &credentials
  CAUCE_CREDENTIAL_KEYS: ${CAUCE_CREDENTIAL_KEYS:?set it in .env}
  CAUCE_PUBLIC_URL: ${CAUCE_PUBLIC_URL:-http://localhost:8080}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: cauce
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    expose: ["5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the server that sets up a new volume does not answer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cauce]
      interval: 2s
      start_period: 60s

  journal:
    <<: *service
    command: [serve, journal]
    expose: ["7701", "9090"]
    environment:
      <<: [*environment, *database]
      CAUCE_LISTEN: 0.0.0.0:7701
    depends_on:
      postgres: {condition: service_healthy}

  engine:
    <<: *service
    command: [serve, engine]
    expose: ["7702", "9090"]
    environment:
      <<: [*environment, *credentials]
      CAUCE_LISTEN: 0.0.0.0:7702
      CAUCE_ADVERTISE: engine:7702
      CAUCE_JOURNAL: journal:7701
      CAUCE_PARTITIONS: "4"
      CAUCE_ALLOWED_NETWORKS: ${CAUCE_ALLOWED_NETWORKS:-}

  history:
    <<: *service
    command: [serve, history]
    expose: ["7703", "9090"]
    environment:
      <<: [*environment, *database]
      CAUCE_LISTEN: 0.0.0.0:7703
      CAUCE_JOURNAL: journal:7701

  scheduler:
    <<: *service
    command: [serve, scheduler]
    expose: ["7704", "9090"]
    environment:
      <<: *environment
      CAUCE_LISTEN: 0.0.0.0:7704
      CAUCE_JOURNAL: journal:7701

  gateway:
    <<: *service
    command: [serve, gateway]
    expose: ["8080", "50051", "9090"]
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:50051:50051"]
    environment:
      <<: [*environment, *credentials]
      CAUCE_HTTP_LISTEN: 0.0.0.0:8080
      CAUCE_LISTEN: 0.0.0.0:50051
      CAUCE_JOURNAL: journal:7701
      CAUCE_HISTORY: history:7703
      CAUCE_SCHEDULER: scheduler:7704
      CAUCE_ADMIN_TOKEN: ${CAUCE_ADMIN_TOKEN:?set it in .env}
      CAUCE_OIDC_ISSUER: ${CAUCE_OIDC_ISSUER:-}
      CAUCE_OIDC_CLIENT_ID: ${CAUCE_OIDC_CLIENT_ID:-}
      CAUCE_OIDC_CLIENT_SECRET: ${CAUCE_OIDC_CLIENT_SECRET:-}
      CAUCE_OIDC_SCOPES: ${CAUCE_OIDC_SCOPES:-}
      CAUCE_OIDC_ROLES: ${CAUCE_OIDC_ROLES:-}

volumes:
  postgres:
