# From the root of the repository:
#   docker build -f examples/kubernetes/Dockerfile -t YOUR_IMAGE .
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o /out/llm-screen ./cmd/screen

# Alpine brings root certificates, a shell for hooks, and the tar that `kubectl cp` needs.
FROM alpine:3
COPY --from=build /out/llm-screen /usr/local/bin/
ENV SCREEN_DIR=/tmp/store
USER 65532:65532
ENTRYPOINT ["llm-screen"]
