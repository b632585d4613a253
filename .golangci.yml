version: "2"

run:
  build-tags: [soak]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point down this list only. Each rule guards one package, and
      # names the packages above it, which alone may import it.
      rules:
        demo:
          files: ["!$test", "!**/*test/*.go", "!**/cmd/agentfix/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/demo$}]
        server:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/server$}]
        localhub:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/localhub$}]
        scripted:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/scripted$}]
        doctor:
          files: ["!$test", "!**/*test/*.go", "!**/cmd/agentfix/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/doctor$}]
        setup:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,server}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/setup$}]
        handlers:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo,server,localhub,scripted,doctor,setup}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/handlers$}]
        web:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo,server}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/web$}]
        account:
          files: ["!$test", "!**/*test/*.go", "!**/{web,worker}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/account$}]
        worker:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo,server,localhub,scripted,handlers}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/worker$}]
        agent:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo,server,localhub,scripted,handlers,worker}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/agent$}]
        publish:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo,server,localhub,scripted,handlers,web,runs,worker,agent,doctor}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/publish$}]
        discussion:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo,server,localhub,scripted,handlers,worker,agent,publish}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/discussion$}]
        grader:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo,server,localhub,scripted,handlers,worker,agent,publish,discussion}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/grader$}]
        prompt:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo,server,localhub,scripted,handlers,worker,agent,publish,discussion,grader}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/prompt$}]
        proof:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo,server,localhub,scripted,handlers,worker,agent,publish,discussion,grader,prompt}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/proof$}]
        source:
          files: ["!$test", "!**/*test/*.go", "!**/{cmd/agentfix,bench,demo,server,localhub,scripted,handlers,worker,agent,publish,discussion,grader,prompt,proof}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/source$}]
        # From here on the shorter list is of the packages below, which may not.
        loop:
          files: ["!$test", "**/{workspace,ecosystem,testreport,git,llm,sandbox,store,github,command,config,markup,task}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/loop$}]
        workspace:
          files: ["!$test", "**/{ecosystem,testreport,git,llm,sandbox,store,github,command,config,markup,task}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/workspace$}]
        ecosystem:
          files: ["!$test", "**/{testreport,git,llm,sandbox,store,github,command,config,markup,task}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/ecosystem$}]
        testreport:
          files: ["!$test", "**/{git,llm,sandbox,store,github,command,config,markup,task}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/testreport$}]
        git:
          files: ["!$test", "**/{llm,sandbox,store,github,command,config,markup,task}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/git$}]
        llm:
          files: ["!$test", "**/{sandbox,store,github,command,config,markup,task}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/agent/llm$}]
        sandbox:
          files: ["!$test", "**/{store,github,command,config,markup,task}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/sandbox$}]
        metrics:
          files: ["!$test", "!**/*test/*.go", "!**/{server,worker}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/metrics$}]
        store:
          files: ["!$test", "**/{github,command,config,markup,task}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/store$}]
        github:
          files: ["!$test", "**/{command,config,markup,task}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/github$}]
        command:
          files: ["!$test", "**/{config,markup,task}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/command$}]
        config:
          files: ["!$test", "**/{markup,task}/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/config$}]
        markup:
          files: ["!$test", "**/task/*.go"]
          deny: [{pkg: github.com/agentfix/agentfix/internal/markup$}]
        test-helpers:
          files: ["!$test", "!**/*test/*.go"]
          deny:
            - pkg: testing$
              desc: production code does not know that it is being tested
