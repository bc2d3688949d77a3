version: "2"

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
        # Inside heartbeat: project → state, trial, gaps, roles → prove, pages → query, doctor, culprit, pulls, growth, submit → release → commands → the cycle.
        heartbeat-project:
          files: ["${config-path}/heartbeat/project/*.go", "!$test"]
          deny:
            - {pkg: qabot/heartbeat, desc: project is the lowest package of the heartbeat}
        heartbeat-services:
          files: ["${config-path}/heartbeat/{state,trial,gaps,roles}/**", "!$test"]
          list-mode: lax
          allow: [qabot/heartbeat/project]
          deny:
            - {pkg: qabot/heartbeat, desc: "state, trial, gaps and roles import only project"}
        heartbeat-prove:
          files: ["${config-path}/heartbeat/prove/**", "!$test"]
          list-mode: lax
          allow: [qabot/heartbeat/project, qabot/heartbeat/trial, qabot/heartbeat/gaps]
          deny:
            - {pkg: qabot/heartbeat, desc: a proof reads no records and calls no agent}
        heartbeat-pages:
          files: ["${config-path}/heartbeat/pages/**", "!$test"]
          list-mode: lax
          allow: [qabot/heartbeat/project, qabot/heartbeat/state]
          deny:
            - {pkg: qabot/heartbeat, desc: pages show what a session holds}
        heartbeat-jobs:
          files: ["${config-path}/heartbeat/{query,doctor,culprit,pulls,growth,submit}/**", "!$test"]
          list-mode: lax
          allow: [qabot/heartbeat/project, qabot/heartbeat/state, qabot/heartbeat/pages, qabot/heartbeat/trial, qabot/heartbeat/gaps, qabot/heartbeat/roles, qabot/heartbeat/prove]
          deny:
            - {pkg: qabot/heartbeat, desc: "these know neither each other, nor the commands, nor the cycle"}
        heartbeat-release:
          files: ["${config-path}/heartbeat/release/**", "!$test"]
          list-mode: lax
          allow: [qabot/heartbeat/project, qabot/heartbeat/state, qabot/heartbeat/pages, qabot/heartbeat/query]
          deny:
            - {pkg: qabot/heartbeat, desc: "release reads the past through query, and knows no other job"}
        heartbeat-commands:
          files: ["${config-path}/heartbeat/commands/**", "!$test"]
          deny:
            - {pkg: qabot/heartbeat$, desc: the cycle is above the commands}
            - {pkg: qabot/heartbeat/state, desc: commands return intents and do not change the records}
        # Inside internal: decisions and effects know nothing of each other, and both stand on the basics.
        # The exception is workspace, whose types and text edits scope and retro use.
        decisions:
          files: ["${config-path}/internal/{bisect,command,compare,filing,history,mutate,proof,pullcheck,retro,scope,signoff,testlog,triage}/**", "!$test"]
          deny:
            - {pkg: os$, desc: a decision has no effect}
            - {pkg: os/exec, desc: a decision has no effect}
            - {pkg: net/http, desc: a decision has no effect}
            - {pkg: qabot/internal/allium, desc: a decision has no effect}
            - {pkg: qabot/internal/atomicfile, desc: a decision has no effect}
            - {pkg: qabot/internal/filetree, desc: a decision has no effect}
            - {pkg: qabot/internal/forge, desc: a decision has no effect}
            - {pkg: qabot/internal/git, desc: a decision has no effect}
            - {pkg: qabot/internal/process, desc: a decision has no effect}
            - {pkg: qabot/internal/records, desc: a decision has no effect}
            - {pkg: qabot/internal/scaffold, desc: a decision has no effect}
            - {pkg: qabot/internal/sheet, desc: a decision has no effect}
            - {pkg: qabot/internal/source, desc: a decision has no effect}
            - {pkg: qabot/internal/tempdir, desc: a decision has no effect}
            - {pkg: qabot/internal/untracked, desc: a decision has no effect}
        effects:
          files: ["${config-path}/internal/{allium,forge,git,records,scaffold,sheet,source,untracked,workspace}/**", "!$test"]
          deny:
            - {pkg: qabot/internal/bisect, desc: effects make no decisions}
            - {pkg: qabot/internal/command, desc: effects make no decisions}
            - {pkg: qabot/internal/compare, desc: effects make no decisions}
            - {pkg: qabot/internal/filing, desc: effects make no decisions}
            - {pkg: qabot/internal/history, desc: effects make no decisions}
            - {pkg: qabot/internal/mutate, desc: effects make no decisions}
            - {pkg: qabot/internal/proof, desc: effects make no decisions}
            - {pkg: qabot/internal/pullcheck, desc: effects make no decisions}
            - {pkg: qabot/internal/retro, desc: effects make no decisions}
            - {pkg: qabot/internal/scope, desc: effects make no decisions}
            - {pkg: qabot/internal/signoff, desc: effects make no decisions}
            - {pkg: qabot/internal/testlog, desc: effects make no decisions}
            - {pkg: qabot/internal/triage, desc: effects make no decisions}
        code-under-test:
          files: ["${config-path}/internal/{git,source}/**", "!$test"]
          deny:
            - {pkg: qabot/internal/records, desc: "records stand on source, and source on git"}
        basics:
          files: ["${config-path}/internal/{atomicfile,budget,filetree,lazyregexp,markdown,process,progress,redact,slots,spelling,tempdir}/**", "${config-path}/templates/**", "!$test"]
          list-mode: lax
          allow: [qabot/internal/qa, qabot/internal/atomicfile, qabot/internal/markdown, qabot/internal/tempdir]
          deny:
            - {pkg: qabot/internal, desc: the basics know nothing of testing}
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
          files: ["!$test", "!${config-path}/internal/giteatest/**", "!${config-path}/heartbeat/project/projecttest/**"]
          list-mode: lax
          allow: [qabot/internal/giteatest/server, qabot/internal/giteatest/browser] # the demo uses them too
          deny:
            - {pkg: qabot/internal/giteatest, desc: for tests only}
            - {pkg: qabot/internal/tooltest, desc: for tests only}
            - {pkg: qabot/heartbeat/project/projecttest, desc: for tests only}
            - {pkg: qabot/runners/workflow/workflowtest, desc: scripted agents are for tests only}

  exclusions:
    presets: [common-false-positives]
    rules:
      # A scenario reads best as one long story.
      - {path: _test\.go, linters: [gocognit]}
