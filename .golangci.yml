version: "2"

run:
  timeout: 10m

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [qabot]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  settings:
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # Imports run one way: cmd → bot → heartbeat → sync, runners, wiki → internal, templates.
        bot:
          files: ["${config-path}/bot/**"]
          deny:
            - {pkg: qabot/cmd, desc: imports run from cmd downwards}
        heartbeat:
          files: ["${config-path}/heartbeat/**"]
          deny:
            - {pkg: qabot/cmd, desc: imports run from cmd downwards}
            - {pkg: qabot/bot, desc: bot is above heartbeat}
        steps:
          files: ["${config-path}/sync/**", "${config-path}/runners/**", "${config-path}/wiki/**"]
          deny:
            - {pkg: qabot/cmd, desc: imports run from cmd downwards}
            - {pkg: qabot/bot, desc: "bot is above sync, runners and wiki"}
            - {pkg: qabot/heartbeat, desc: "heartbeat is above sync, runners and wiki"}
        base:
          files: ["${config-path}/internal/**", "${config-path}/templates/**", "!$test"]
          deny:
            - {pkg: qabot/cmd, desc: internal and templates are the bottom layer}
            - {pkg: qabot/bot, desc: internal and templates are the bottom layer}
            - {pkg: qabot/heartbeat, desc: internal and templates are the bottom layer}
            - {pkg: qabot/sync, desc: internal and templates are the bottom layer}
            - {pkg: qabot/runners, desc: internal and templates are the bottom layer}
            - {pkg: qabot/wiki, desc: internal and templates are the bottom layer}
        vocabulary:
          files: ["${config-path}/internal/qa/**", "!$test"]
          allow: [$gostd]
        gitea-sdk:
          files: [$all, "!${config-path}/internal/forge/**"]
          deny:
            - {pkg: code.gitea.io/sdk, desc: talk to Gitea through internal/forge}
        go-git:
          files: [$all, "!${config-path}/internal/{git,records,source}/**"]
          deny:
            - {pkg: github.com/go-git, desc: use git through internal/records or internal/source}
        test-helpers:
          files: ["!$test", "!${config-path}/internal/giteatest/**"]
          list-mode: lax
          allow: [qabot/internal/giteatest/server] # the demo runs a Gitea too
          deny:
            - {pkg: qabot/internal/giteatest, desc: for tests only}
            - {pkg: qabot/internal/tooltest, desc: for tests only}
            - {pkg: qabot/runners/workflow/workflowtest, desc: scripted agents are for tests only}

  exclusions:
    presets: [common-false-positives]
    rules:
      # A scenario reads best as one long story.
      - {path: _test\.go, linters: [gocognit]}
