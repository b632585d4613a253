# The GitHub App's manifest. Replace agentfix.example.com with your server's address.
name: agentfix
description: Turns an issue into a pull request that carries its own proof.
url: https://agentfix.example.com
hook_attributes:
  url: https://agentfix.example.com/api/github/hook
public: false

# There is no "workflows" permission, on purpose: GitHub itself then refuses
# any push of ours that changes what CI runs.
default_permissions:
  actions: read         # the logs of failed jobs
  checks: write         # the agentfix/proof check, and other checks' results
  contents: write       # cloning, pushing a branch, resolving review threads
  issues: write         # the label, reactions and comments
  metadata: read        # who has write access
  pull_requests: write  # opening pull requests and answering reviews
  statuses: read        # CI that reports through commit statuses

# GitHub always sends the installation events too.
default_events:
  - check_run                    # CI has finished
  - check_suite
  - status
  - workflow_run
  - issues                       # the label is added or removed, or the issue closed
  - issue_comment                # commands, answers and conversation
  - pull_request                 # ours is closed, merged or pushed to
  - pull_request_review          # feedback
  - pull_request_review_comment
  - push                         # a base branch has moved, which can bring conflicts
  - repository                   # renames, transfers and deletions
