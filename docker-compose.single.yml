# One container, on SQLite and a volume.
#
# export COMPOSE_FILE=docker-compose.single.yml
# docker compose up --detach
# docker compose exec rarefy rarefy keys create admin
services:
  rarefy:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 40s
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data

volumes:
  data:
