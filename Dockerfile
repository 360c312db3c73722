FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked --package asktell && cp target/release/asktell /usr/local/bin/

FROM debian:bookworm-slim
# The certificates are for PostgreSQL over TLS, and curl is for the health check.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin asktell \
    && install -d -m 700 -o asktell -g asktell /data
COPY --from=build /usr/local/bin/asktell /usr/local/bin/
USER 10001
# With no ASKTELL_DATABASE_URL, the studies are in /data/asktell.db.
WORKDIR /data
VOLUME /data
# This is not loopback, so the service starts only once it has a token.
ENV ASKTELL_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s \
    CMD curl --fail --silent --output /dev/null --noproxy '*' "http://127.0.0.1:${ASKTELL_LISTEN##*:}/readyz"
ENTRYPOINT ["asktell"]
CMD ["serve"]
