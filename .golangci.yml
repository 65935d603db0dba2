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
        state:
          files: ["**/fleet/state/**"]
          deny: [{pkg: rollcall/domain/fleet/internal, desc: the records know no room}]
        rooms:
          files: ["**/fleet/state/**", "**/fleet/internal/**", "!$test"]
          deny: [{pkg: rollcall/domain/dialect, desc: dialects are handed in at the front door}]
        # A room may import only the rooms above it here.
        revisions: {files: ["**/internal/revisions/**", "!$test"], deny: [
          &permit {pkg: rollcall/domain/fleet/internal/permit},
          &library {pkg: rollcall/domain/fleet/internal/library},
          &sources {pkg: rollcall/domain/fleet/internal/sources},
          &webhooks {pkg: rollcall/domain/fleet/internal/webhooks},
          &pools {pkg: rollcall/domain/fleet/internal/pools},
          &plans {pkg: rollcall/domain/fleet/internal/plans},
          &machines {pkg: rollcall/domain/fleet/internal/machines},
          &clouds {pkg: rollcall/domain/fleet/internal/clouds},
          &play {pkg: rollcall/domain/fleet/internal/play},
          &decisions {pkg: rollcall/domain/fleet/internal/decisions},
          &rollouts {pkg: rollcall/domain/fleet/internal/rollouts},
          &edits {pkg: rollcall/domain/fleet/internal/edits},
          &repositories {pkg: rollcall/domain/fleet/internal/repositories},
          &actions {pkg: rollcall/domain/fleet/internal/actions},
          &engine {pkg: rollcall/domain/fleet/internal/engine},
          &watch {pkg: rollcall/domain/fleet/internal/watch}]}
        inputs: {files: ["**/internal/inputs/**", "!$test"], deny: [*permit, *library, *sources, *webhooks, *pools, *plans, *machines, *clouds, *play, *decisions, *rollouts, *edits, *repositories, *actions, *engine, *watch]}
        permit: {files: ["**/internal/permit/**", "!$test"], deny: [*library, *sources, *webhooks, *pools, *plans, *machines, *clouds, *play, *decisions, *rollouts, *edits, *repositories, *actions, *engine, *watch]}
        library: {files: ["**/internal/library/**", "!$test"], deny: [*sources, *webhooks, *pools, *plans, *machines, *clouds, *play, *decisions, *rollouts, *edits, *repositories, *actions, *engine, *watch]}
        sources: {files: ["**/internal/sources/**", "!$test"], deny: [*webhooks, *pools, *plans, *machines, *clouds, *play, *decisions, *rollouts, *edits, *repositories, *actions, *engine, *watch]}
        webhooks: {files: ["**/internal/webhooks/**", "!$test"], deny: [*pools, *plans, *machines, *clouds, *play, *decisions, *rollouts, *edits, *repositories, *actions, *engine, *watch]}
        pools: {files: ["**/internal/pools/**", "!$test"], deny: [*plans, *machines, *clouds, *play, *decisions, *rollouts, *edits, *repositories, *actions, *engine, *watch]}
        plans: {files: ["**/internal/plans/**", "!$test"], deny: [*machines, *clouds, *play, *decisions, *rollouts, *edits, *repositories, *actions, *engine, *watch]}
        machines: {files: ["**/internal/machines/**", "!$test"], deny: [*clouds, *play, *decisions, *rollouts, *edits, *repositories, *actions, *engine, *watch]}
        clouds: {files: ["**/internal/clouds/**", "!$test"], deny: [*play, *decisions, *rollouts, *edits, *repositories, *actions, *engine, *watch]}
        play: {files: ["**/internal/play/**", "!$test"], deny: [*decisions, *rollouts, *edits, *repositories, *actions, *engine, *watch]}
        decisions: {files: ["**/internal/decisions/**", "!$test"], deny: [*rollouts, *edits, *repositories, *actions, *engine, *watch]}
        rollouts: {files: ["**/internal/rollouts/**", "!$test"], deny: [*edits, *repositories, *actions, *engine, *watch]}
        edits: {files: ["**/internal/edits/**", "!$test"], deny: [*repositories, *actions, *engine, *watch]}
        repositories: {files: ["**/fleet/internal/repositories/**", "!$test"], deny: [*actions, *engine, *watch]}
        actions: {files: ["**/internal/actions/**", "!$test"], deny: [*engine, *watch]}
        engine: {files: ["**/internal/engine/**", "!$test"], deny: [*watch]}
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
