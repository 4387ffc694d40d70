# POSTGRES_PASSWORD=... docker compose -f docker/compose.yaml up --build
# Add `--scale worker=7` for eight workers. The report goes to MLflow, at http://127.0.0.1:5000.
name: stillgraph

x-worker: &worker
  image: stillgraph  # the mlflow service builds it
  pull_policy: never
  init: true
  stop_grace_period: 2m  # to stop the search, and send MLflow its last records
  restart: on-failure:3  # a restart resumes the study
  depends_on:
    mlflow:
      condition: service_healthy
  environment:
    MLFLOW_TRACKING_URI: http://mlflow:5000
    STILLGRAPH_STORAGE: postgresql://stillgraph@postgres/optuna
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
  volumes:
    - workspace:/workspace
    - ./studies.txt:/project/docker/studies.txt:ro

services:
  postgres:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: stillgraph
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      POSTGRES_DB: mlflow
    configs:
      - source: optuna-database
        target: /docker-entrypoint-initdb.d/optuna.sql
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=stillgraph, --dbname=mlflow]
      interval: 3s
      retries: 40

  mlflow:
    image: stillgraph
    pull_policy: build
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        TORCH: ${TORCH:-cpu}
        COMMIT: ${COMMIT:-unknown}
    init: true
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    entrypoint: [mlflow, server]
    command:
      - --host=0.0.0.0  # within the compose network; `ports` publishes it on loopback alone
      - --port=5000
      - --workers=2
      - --backend-store-uri=postgresql+psycopg://stillgraph@postgres/mlflow
      - --artifacts-destination=/workspace/mlartifacts
      - --allowed-hosts=mlflow:5000,localhost:*,127.0.0.1:*
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports:
      - 127.0.0.1:${MLFLOW_PORT:-5000}:5000
    volumes:
      - artifacts:/workspace
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:5000/health")
      interval: 5s
      retries: 40

  first-worker:  # it ends with the report
    <<: *worker
    entrypoint: [run-studies, --worker=0]
  worker:
    <<: *worker
    entrypoint: [run-studies]

configs:
  optuna-database:  # MLflow and Optuna each have an alembic_version table
    content: CREATE DATABASE optuna;

volumes:
  artifacts:
  database:
  workspace:
