version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      mode: restricted
formatters:
  enable: [gofmt]
