version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - makezero
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - sloglint
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        domain:
          files: ["**/domain/**", "!**/domain/fleet/fleettest/**", "!$test"]
          deny:
            - {pkg: rollcall/cmd, desc: the domain imports no other layer}
            - {pkg: rollcall/handlers, desc: the domain imports no other layer}
            - {pkg: rollcall/web, desc: the domain imports no other layer}
            - {pkg: rollcall/store, desc: the domain declares interfaces for the store to fill}
        store:
          files: ["**/store/**", "!$test"]
          deny:
            - {pkg: rollcall/cmd, desc: the store imports only the domain}
            - {pkg: rollcall/handlers, desc: the store imports only the domain}
            - {pkg: rollcall/web, desc: the store imports only the domain}
        web:
          files: ["**/web/**", "!$test"]
          deny:
            - {pkg: rollcall/cmd, desc: pages only show what they are given}
            - {pkg: rollcall/handlers, desc: pages only show what they are given}
            - {pkg: rollcall/store, desc: pages only show what they are given}
        handlers:
          files: ["**/handlers/**", "!$test"]
          deny:
            - {pkg: rollcall/cmd, desc: cmd wires the handlers}
            - {pkg: rollcall/store, desc: "handlers call services, which check permissions"}
        drivers:
          files: ["!**/cmd/**", "!**/domain/driver/**", "!$test"]
          deny:
            - {pkg: rollcall/domain/driver, desc: only cmd and tests import drivers}
    gocritic:
      disabled-checks: [appendAssign, argOrder] # both guess at intent
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [rollcall/domain/fleet/fleettest]
    revive:
      enable-default-rules: true
      rules:
        - {name: unused-parameter, disabled: true} # a name documents a parameter that an interface imposes
        - {name: dot-imports, arguments: [{allowedPackages: [rollcall/domain/fleet/fleettest]}]} # the words that tests of rules are written in
        - {name: context-as-argument, arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]}
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      - {path: _test\.go, text: ^stringsbuilder} # a test's texts are short

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
