# Apache Kafka, two workers and the demo's stream, for one machine: docker compose up --build
# With a PostgreSQL table, Debezium and a bridge too: docker compose --profile debezium up --build
name: stream-fs

x-stream-fs: &stream-fs
  build:
    context: .
    dockerfile: deploy/Dockerfile
  environment:
    STREAM_FS_BROKERS: kafka:19092
  depends_on:
    kafka:
      condition: service_healthy
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *stream-fs
  restart: on-failure
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:6066/readyz')"]
    interval: 10s
    start_period: 60s

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: HOST://:9092,COMPOSE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,COMPOSE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,COMPOSE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: COMPOSE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      # Groups and transactions want three brokers unless told otherwise.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      start_period: 60s

  worker-1:
    <<: *worker
    command: [worker, --name, worker-1]
    ports: ["127.0.0.1:6066:6066"]

  worker-2:
    <<: *worker
    command: [worker, --name, worker-2]
    ports: ["127.0.0.1:6067:6066"]

  demo:
    <<: *stream-fs
    entrypoint: [bash, -o, pipefail, -c]
    command: ["stream-fs demo --events | stream-fs feed - --dataset loans"]

  postgres:
    profiles: [debezium]
    image: postgres:15
    command: [postgres, -c, wal_level=logical]
    ports: ["127.0.0.1:15432:5432"]
    environment:
      POSTGRES_DB: bank
      POSTGRES_PASSWORD: postgres
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/debezium/loans.sql:/docker-entrypoint-initdb.d/loans.sql:ro
    healthcheck:
      # Over TCP, which stays closed until loans.sql has run.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 5s
      start_period: 60s

  connect:
    profiles: [debezium]
    build: deploy/debezium
    restart: on-failure
    volumes: ["connect:/var/lib/kafka/data"]
    depends_on:
      kafka:
        condition: service_healthy
      postgres:
        condition: service_healthy
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  bridge:
    <<: *stream-fs
    profiles: [debezium]
    # It exits until Connect has made the topic.
    restart: on-failure
    command: [bridge, bank.public.loans, --dataset, bank, --label, outcome]

volumes:
  kafka:
  postgres:
  connect:
