FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p evalgate

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 evalgate \
    && install -d -o evalgate /data
COPY --from=build /source/target/release/evalgate /usr/local/bin/
USER evalgate
ENV EVALGATE_DATA_DIR=/data EVALGATE_HOST=0.0.0.0
WORKDIR /data
VOLUME /data
EXPOSE 3000
ENTRYPOINT ["evalgate"]
CMD ["serve"]
