version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - nilerr
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    # Imports point one way: collect, judge, print.
    depguard:
      rules:
        judges-and-printers:
          files:
            - "**/internal/facts/**"
            - "**/internal/kinds/**"
            - "**/internal/policy/**"
            - "**/internal/assume/**"
            - "**/internal/sdk/**"
            - "**/internal/command/**"
            - "**/internal/finding/**"
            - "**/internal/index/**"
            - "**/internal/chain/**"
            - "**/internal/container/**"
            - "**/internal/controller/**"
            - "**/internal/program/**"
            - "**/internal/egress/**"
            - "**/internal/assemble/**"
            - "**/internal/diagnose/**"
            - "**/internal/access/**"
            - "**/internal/audit/**"
            - "**/internal/quota/**"
            - "**/internal/tokencheck/**"
            - "**/internal/admission/**"
            - "**/internal/recognise/**"
            - "**/internal/explain/**"
            - "**/internal/repair/**"
            - "**/internal/report/**"
            - "!$test"
          deny:
            - {pkg: github.com/irsactl/irsactl/internal/collect, desc: judges and printers see only facts}
            - {pkg: github.com/irsactl/irsactl/internal/cli, desc: judges and printers see only facts}
            - {pkg: github.com/irsactl/irsactl/internal/lab, desc: judges and printers see only facts}
            - {pkg: github.com/irsactl/irsactl/internal/probe, desc: judges and printers see only facts}
            - {pkg: k8s.io/client-go, desc: judges and printers see only facts}
            - {pkg: github.com/aws/aws-sdk-go-v2/service, desc: judges and printers see only facts}
        aws-half:
          files:
            - "**/internal/chain/**"
            - "!$test"
          deny:
            - {pkg: github.com/irsactl/irsactl/internal/container, desc: the AWS half never sees a pod}
            - {pkg: github.com/irsactl/irsactl/internal/controller, desc: the AWS half never sees a pod}
        below-the-judges:
          files:
            - "**/internal/index/**"
            - "**/internal/finding/**"
            - "!$test"
          deny:
            - {pkg: github.com/irsactl/irsactl/internal/chain, desc: the judges build on this package}
            - {pkg: github.com/irsactl/irsactl/internal/container, desc: the judges build on this package}
            - {pkg: github.com/irsactl/irsactl/internal/controller, desc: the judges build on this package}
            - {pkg: github.com/irsactl/irsactl/internal/program, desc: the judges build on this package}
            - {pkg: github.com/irsactl/irsactl/internal/assemble, desc: the judges build on this package}
            - {pkg: github.com/irsactl/irsactl/internal/diagnose, desc: the judges build on this package}
            - {pkg: github.com/irsactl/irsactl/internal/access, desc: the judges build on this package}
            - {pkg: github.com/irsactl/irsactl/internal/audit, desc: the judges build on this package}
            - {pkg: github.com/irsactl/irsactl/internal/quota, desc: the judges build on this package}
            - {pkg: github.com/irsactl/irsactl/internal/tokencheck, desc: the judges build on this package}
            - {pkg: github.com/irsactl/irsactl/internal/repair, desc: the judges build on this package}
            - {pkg: github.com/irsactl/irsactl/internal/report, desc: the judges build on this package}
        collectors:
          files:
            - "**/internal/collect/**"
            - "!$test"
          deny:
            - {pkg: github.com/irsactl/irsactl/internal/chain, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/container, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/controller, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/program, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/assemble, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/diagnose, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/access, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/audit, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/quota, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/tokencheck, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/repair, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/index, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/finding, desc: a collector only gathers facts}
            - {pkg: github.com/irsactl/irsactl/internal/report, desc: a collector only gathers facts}
formatters:
  enable:
    - gofmt
