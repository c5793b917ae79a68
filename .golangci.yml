version: "2"
run:
  build-tags: [live, bench, floods]
linters:
  default: standard
  enable: [bodyclose, containedctx, copyloopvar, errorlint, gocritic, misspell, nolintlint, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    staticcheck:
      # Errors are sentences for people, and some are RabbitMQ's own, capitals and all.
      checks: [all, -ST1005, -ST1020, -ST1021, -ST1022]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
