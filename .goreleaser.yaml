# `goreleaser release --snapshot --clean` builds the archives into dist/.
version: 2

# Not "screen": unpacked into a folder on PATH, that would replace GNU screen.
project_name: llm-screen

builds:
  - main: ./cmd/screen
    binary: llm-screen
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files:
      - LICENSE
      - README*
      - docs

checksum:
  name_template: checksums.txt

# Nothing is published; remove this to upload to the forge of the origin remote.
release:
  disable: true
