FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# Go finds the commit by itself, unless the context is a worktree.
ARG COMMIT
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w -X main.commit=$COMMIT" -o /rollcall ./cmd/rollcall

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ansible-core bubblewrap ca-certificates git openssh-client sshpass tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home rollcall \
    && install --directory --owner rollcall --mode 0700 /data
COPY --from=build /rollcall /usr/local/bin/rollcall
USER 10001
ENV ROLLCALL_DATA=/data ROLLCALL_LISTEN=:8080 LANG=C.UTF-8
VOLUME /data
EXPOSE 8080
# tini reaps the SSH connections that outlive an Ansible run.
ENTRYPOINT ["tini", "--", "rollcall"]
CMD ["serve"]
