version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - nilerr
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
formatters:
  enable:
    - gofmt
