# A Temporal for Berth's nodes to share, on PostgreSQL. docs/operating/temporal.md has the steps.
#
# Ports 7233 and 8233 have no authentication. They are published on loopback only, which every user
# and every job of this machine can reach. Other machines come in through the profile `gateway`.
name: berth-temporal

x-password: &password ${TEMPORAL_DB_PASSWORD:?set it in .env, for example to the output of openssl rand -hex 24}
x-tools: &tools
  image: temporalio/admin-tools:1.31.2
  entrypoint: [sh, -ec]
  restart: on-failure:5
x-checks: &checks
  interval: 5s
  timeout: 3s
  retries: 12
  start_period: 30s

services:
  postgresql:
    image: postgres:16.10-alpine
    restart: unless-stopped
    # Each of Temporal's four services may open 30.
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *password
    networks: [database]
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      <<: *checks
      # Over TCP, since the server that initializes a new database answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]

  # Creates the databases, or brings them up to the server's version.
  schema:
    <<: *tools
    depends_on:
      postgresql: {condition: service_healthy}
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgresql
      SQL_PORT: 5432
      SQL_USER: temporal
      SQL_PASSWORD: *password
    networks: [database]
    command:
      - |
        prepare() {
          temporal-sql-tool --db "$$1" create
          temporal-sql-tool --db "$$1" setup-schema -v 0.0
          temporal-sql-tool --db "$$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility

  temporal:
    image: temporalio/server:1.31.2
    restart: unless-stopped
    depends_on:
      schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgresql
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      # The first start fixes this for good.
      NUM_HISTORY_SHARDS: ${TEMPORAL_HISTORY_SHARDS:-128}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic-config.yaml
    networks: [default, database]
    ports: ["127.0.0.1:7233:7233"]
    volumes: [./ops/temporal/dynamic-config.yaml:/etc/temporal/dynamic-config.yaml:ro]
    healthcheck:
      <<: *checks
      test: [CMD, nc, -z, 127.0.0.1, "7233"]

  # Registers the namespace and Berth's search attributes.
  namespace:
    <<: *tools
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: &namespace ${TEMPORAL_NAMESPACE:-default}
    command:
      - |
        # The port opens before the server is ready, and it takes a while to notice a namespace.
        patiently() {
          for _ in $$(seq 60); do "$$@" && return; sleep 1; done
          return 1
        }
        patiently temporal operator cluster health
        temporal operator namespace describe --namespace "$$TEMPORAL_NAMESPACE" ||
          temporal operator namespace create --namespace "$$TEMPORAL_NAMESPACE" --retention 72h
        patiently temporal operator search-attribute create \
          --name BerthNode --type Keyword \
          --name BerthContainer --type Keyword \
          --name BerthState --type Keyword \
          --name BerthUser --type Keyword \
          --name BerthName --type Keyword \
          --name BerthOutcome --type Keyword

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      namespace: {condition: service_completed_successfully}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: *namespace
      TEMPORAL_CORS_ORIGINS: http://localhost:8233
    ports: ["127.0.0.1:8233:8080"]
    healthcheck:
      <<: *checks
      test: [CMD, nc, -z, 127.0.0.1, "8080"]

  # Mutual TLS, with the files that ops/temporal/certify makes.
  gateway:
    profiles: [gateway]
    image: haproxy:3.2.26-alpine
    restart: unless-stopped
    depends_on:
      namespace: {condition: service_completed_successfully}
    # To read the key. It then gives up root.
    user: "0"
    environment:
      CERTIFICATES: /certificates
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["7443:7443"]
    volumes:
      - ./ops/temporal/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
      - type: bind
        source: ./certificates/gateway
        target: /certificates
        read_only: true
        bind: {create_host_path: false}
    healthcheck:
      <<: *checks
      test: [CMD, nc, -z, 127.0.0.1, "7443"]

networks:
  database: {internal: true}

volumes:
  database:
