# docker build -t agentfix .
# docker run -v agentfix:/var/lib/agentfix -p 127.0.0.1:8080:8080 \
#   --security-opt seccomp=unconfined --security-opt systempaths=unconfined \
#   --security-opt apparmor=unconfined agentfix
#
# The three options let bubblewrap make its namespaces. They loosen the
# container around the server, so that the sandbox inside it can exist.

ARG BUILD_IMAGE=golang:1.26-trixie
# Sandboxed tests use this image's toolchains. Those that it lacks come from conda-forge, or add them with PACKAGES.
ARG RUNTIME_IMAGE=debian:trixie-slim
# micromamba gets the toolchains and services that the runtime image lacks.
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2

FROM ${MICROMAMBA_IMAGE} AS micromamba

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /agentfix ./cmd/agentfix

FROM ${RUNTIME_IMAGE}
ARG PACKAGES="build-essential pkg-config nodejs npm python3 python3-venv"
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git tini ${PACKAGES} \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/agentfix agentfix
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba
COPY --from=build /agentfix /usr/local/bin/agentfix
USER 10001:10001
ENV AGENTFIX_DATA_DIR=/var/lib/agentfix AGENTFIX_LISTEN=:8080
VOLUME /var/lib/agentfix
EXPOSE 8080
# /healthz fails until /setup is done, which the start period leaves time for.
HEALTHCHECK --interval=15s --timeout=5s --start-period=1h \
  CMD curl --fail --silent --show-error --noproxy '*' "http://127.0.0.1:${AGENTFIX_LISTEN##*:}/healthz" || exit 1
ENTRYPOINT ["tini", "--", "agentfix"]
CMD ["serve"]
