# adtide with Kafka, PostgreSQL and Prometheus on one host. Ports are published on loopback only.
services:
  adtide:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    image: adtide
    command: ["run", "--http", "0.0.0.0:8080"]
    environment:
      ADTIDE_BROKER: kafka:19092
      ADTIDE_DB: postgresql://adtide@postgres:5432/adtide
      ADTIDE_TOKEN: ${ADTIDE_TOKEN:?set ADTIDE_TOKEN in docker/.env}
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in docker/.env}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["adtide:/var/lib/adtide"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    init: true
    restart: unless-stopped
    stop_grace_period: 15s
    depends_on:
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/healthz')"]
      interval: 15s
      timeout: 5s
      start_period: 60s

  kafka:
    image: apache/kafka:4.3.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    healthcheck:
      test: ["CMD", "/opt/kafka/bin/kafka-topics.sh", "--bootstrap-server", "localhost:19092", "--list"]
      interval: 20s
      timeout: 15s
      start_period: 60s

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: adtide
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in docker/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens on the socket alone.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "adtide"]
      interval: 5s
      start_period: 30s

  prometheus:
    image: prom/prometheus:v3.5.0
    # Prometheus takes a token from a file, and not from its environment.
    entrypoint:
      - sh
      - -c
      - printenv ADTIDE_TOKEN >/tmp/adtide-token && exec prometheus --config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/prometheus
    environment:
      ADTIDE_TOKEN: ${ADTIDE_TOKEN:?set ADTIDE_TOKEN in docker/.env}
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    tmpfs: [/tmp]
    restart: unless-stopped
    healthcheck:
      test: ["CMD", "wget", "--quiet", "--spider", "http://127.0.0.1:9090/-/ready"]
      interval: 15s

volumes:
  adtide:
  kafka:
  postgres:
  prometheus:
