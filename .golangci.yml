version: "2"
linters:
  default: standard
  enable: [errorlint, lll, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      mode: restricted
formatters:
  enable: [gofmt]
