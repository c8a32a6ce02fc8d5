# From the repository's root: docker build -f deploy/Dockerfile -t toolsmith .
FROM rust:1.95-slim-trixie AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked --bin toolsmith \
    && install -D target/release/toolsmith /image/toolsmith \
    && mkdir /image/data

# The C library and root certificates, and no shell.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /image/toolsmith /usr/local/bin/toolsmith
COPY --from=build --chown=65532:65532 /image/data /data
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV TOOLSMITH_DATA_DIR=/data \
    TOOLSMITH_LISTEN=0.0.0.0:8787 \
    TOOLSMITH_LOG_FORMAT=json
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["toolsmith"]
CMD ["serve"]
