version: 2
project_name: irsactl

before:
  hooks:
    - make completions

builds:
  - main: ./cmd/irsactl
    env: [CGO_ENABLED=0]
    tags: [kustomize_disable_go_plugin_support]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # No path, date or build id goes into a binary, so one commit gives the same bytes.
    flags: [-trimpath]
    ldflags:
      - -s -w -buildid= -X github.com/irsactl/irsactl/internal/cli.release=v{{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    builds_info: &fixed
      owner: root
      group: root
      mtime: "{{ .CommitDate }}"
    files:
      - {src: LICENSE, info: *fixed}
      - {src: README.md, info: *fixed}
      - {src: "docs/*", info: *fixed}
      - {src: "completions/*", info: *fixed}

checksum:
  name_template: checksums.txt

changelog:
  disable: true
