FROM rust:1-slim-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p forerun && strip --strip-debug target/release/forerun

FROM debian:trixie-slim
# The user's number, the paths and the variables are those of PostgreSQL's image, so volumes and scripts carry over.
# Debian's own pg_dump is too old for a server of version 18, so the client programs are PostgreSQL's packages.
RUN groupadd --system --gid 999 postgres \
    && useradd --system --uid 999 --gid postgres --home-dir /var/lib/postgresql postgres \
    && apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates postgresql-common xz-utils zstd \
    && /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y \
    && apt-get install --yes --no-install-recommends postgresql-client-18 \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o postgres -g postgres -m 1777 /var/lib/postgresql /var/run/postgresql \
    && mkdir /docker-entrypoint-initdb.d \
    && ln -s forerun /usr/local/bin/postgres \
    && ln -s forerun /usr/local/bin/docker-entrypoint.sh
COPY --from=build /source/target/release/forerun /usr/local/bin/forerun
COPY config /usr/share/forerun
ENV PGDATA=/var/lib/postgresql/18/docker LANG=C.UTF-8
USER postgres
VOLUME /var/lib/postgresql
EXPOSE 5432
STOPSIGNAL SIGINT
HEALTHCHECK --interval=5s --start-period=10m CMD pg_isready --quiet --username "${POSTGRES_USER:-postgres}" --dbname postgres
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["postgres"]
