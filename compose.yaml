services:
  database:
    build: .
    image: forerun
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    ports:
      - 127.0.0.1:5432:5432
    volumes:
      - data:/var/lib/postgresql
    # Time for the last checkpoint. A server that is killed loses nothing, but its next start must recover.
    stop_grace_period: 2m

volumes:
  data:
