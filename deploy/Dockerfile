# In the project's root: docker build --file deploy/Dockerfile --tag dispono .
FROM rust:1.95-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source/host --root /built

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 --create-home dispono
COPY --from=build /built/bin/dispono /usr/local/bin/
USER 10001
# No shell, so that SIGTERM reaches the job.
ENTRYPOINT ["dispono", "--config", "/etc/dispono/dispono.toml"]
CMD ["run", "--log-format", "json"]
