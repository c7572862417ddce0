# The API, PostgreSQL, S3 storage and a Dask cluster. For one container and no other server, see
# docker-compose.single.yml.
#
# printf 'POSTGRES_PASSWORD=%s\nS3_SECRET_KEY=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) > .env
# docker compose up --detach --scale worker=4
# docker compose exec api rarefy keys create admin

x-service: &service
  init: true
  restart: unless-stopped
  networks: [private]

x-rarefy: &rarefy
  <<: *service
  build:
    context: .
    args:
      EXTRAS: "[cluster]"

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: rarefy
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?put a long random one in .env}

x-settings: &settings
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_REGION: us-east-1
  RAREFY_STORAGE_URL: s3://rarefy/files
  RAREFY_DASK_SCHEDULER: tcp://scheduler:8786
  RAREFY_HOST: 0.0.0.0
  RAREFY_DATA_DIR: /data

x-checks: &checks
  interval: 10s
  start_period: 2m

services:
  api:
    <<: *rarefy
    command: rarefy serve --port=8000
    environment:
      <<: *settings
      RAREFY_DATABASE_URL: postgresql://rarefy@postgres:5432/rarefy
      PGPASSWORD: ${POSTGRES_PASSWORD:?put a long random one in .env}
      RAREFY_REQUIRE_KEY: "true"
      RAREFY_WORKERS: ${JOBS_AT_ONCE:-4}
    stop_grace_period: 40s
    networks: [private, public]
    ports:
      - "127.0.0.1:8000:8000"
    healthcheck:
      <<: *checks
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8000/health/ready"]
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

  worker:
    <<: *rarefy
    command: rarefy worker --status-port=8787
    environment:
      <<: *settings
      RAREFY_WORKERS: "1"
      RAREFY_THREADS: ${THREADS_PER_WORKER:-1}
    deploy:
      replicas: 2
    healthcheck: &dask-check
      <<: *checks
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8787/health"]
    depends_on:
      scheduler: {condition: service_healthy}
      s3: {condition: service_healthy}

  scheduler:
    <<: *rarefy
    command: dask scheduler --host=scheduler --port=8786 --no-dashboard --dashboard-address=127.0.0.1:8787
    environment:
      DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL: 30s  # how long a silent worker keeps its tasks
    healthcheck: *dask-check

  postgres:
    <<: *service
    image: postgres:15
    environment:
      POSTGRES_USER: rarefy
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a long random one in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --port=5432, --username=rarefy]

  # Only the S3 gateway asks for keys, so the rest of SeaweedFS listens inside its container alone.
  s3:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -volume.max=0
      -master.peers=none -master.volumeSizeLimitMB=1024 -master.telemetry=false
      -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0
    environment: *s3-keys
    volumes:
      - s3:/data
    healthcheck:
      <<: *checks
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8333/healthz"]

# Dask runs any code that it is sent, so nothing but the API is on a network that leads anywhere.
networks:
  private:
    internal: true
  public:

volumes:
  postgres:
  s3:
