FROM rust:1-slim-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p forerun

FROM debian:trixie-slim
RUN useradd --system --uid 999 --user-group forerun \
    && install -d -o forerun -g forerun -m 700 /var/lib/forerun
COPY --from=build /source/target/release/forerun /usr/local/bin/forerun
COPY config/forerun.conf /usr/share/forerun/forerun.conf
USER forerun
VOLUME /var/lib/forerun
EXPOSE 5432
# Arguments after the image's name are added to these.
ENTRYPOINT ["forerun", "-D", "/var/lib/forerun", "-h", "*"]
