package main

import (
	"context"
	"encoding/json"

	"github.com/agentfix/agentfix/agent"
	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

// This file uses every name of the released library, each with its type, so that it
// stops compiling when a change would break a user's program. Never edit a name to make it compile.

func zero[T any]() (value T) { return value }

var (
	text  string
	flag  bool
	count int
)

// Functions, methods and interfaces.
var (
	_ func(context.Context, string, agent.Options) (task.Result, error)             = agent.WorkIssue
	_ func(context.Context, string, agent.Options) (task.Result, error)             = agent.RunWorkflow
	_ func(context.Context, string) ([]config.Workflow, error)                      = agent.Workflows
	_ func(context.Context, config.Settings, ...agent.Option) (*agent.Agent, error) = agent.New
	_ func(*agent.Agent, context.Context, agent.Job) (task.Result, error)           = (*agent.Agent).Run
	_ func(*agent.Agent, context.Context) error                                     = (*agent.Agent).Sweep
	_ func(*agent.Agent, string) error                                              = (*agent.Agent).Discard
	_ func(*agent.Agent) error                                                      = (*agent.Agent).Close
	_ func(llm.Model) agent.Option                                                  = agent.WithModel
	_ agent.Option                                                                  = func(*agent.Agent) {}

	_ func() config.Settings                            = config.Defaults
	_ func(config.LoadOptions) (config.Settings, error) = config.Load

	_ func(task.Kind) bool                    = task.Kind.NeedsFailingTest
	_ func(task.Outcome) bool                 = task.Outcome.Publishes
	_ func(task.Hunk) string                  = task.Hunk.String
	_ func(task.Usage) int64                  = task.Usage.Tokens
	_ func(task.Usage, task.Usage) task.Usage = task.Usage.Plus
	_ func(task.Observer, task.Event)         = task.Observer.Emit
	_ task.Observer                           = func(task.Event) {}
	_ error                                   = &task.Problem{}

	_ task.Journal = zero[journal]()
	_ journal      = zero[task.Journal]()
	_ task.Inbox   = zero[inbox]()
	_ inbox        = zero[task.Inbox]()
)

type journal interface {
	Load(context.Context) ([]task.Entry, error)
	Append(context.Context, ...task.Entry) error
}

type inbox interface {
	Since(context.Context, int) ([]task.Comment, error)
}

// Constants.
const _ string = agent.DefaultWorkflow

var (
	_ = []task.Kind{task.KindFix, task.KindFeature, task.KindOther}
	_ = []task.EventKind{task.EventPhase, task.EventModel, task.EventTool, task.EventOutput, task.EventNote}
	_ = []string{task.PhaseSetup, task.PhaseWork, task.PhaseProof, task.PhaseGrade, task.PhasePublish}
	_ = []task.Status{task.Pass, task.Fail, task.Unknown}
	_ = []string{task.CheckFailsBefore, task.CheckPassesAfter}
	_ = []string{task.CriterionFeedback, task.CriterionKind}
	_ = []task.Outcome{
		task.Satisfied, task.MaxIterationsReached, task.LimitReached, task.Unverified, task.GraderFailed, task.NoChange, task.Question,
		task.Planned, task.GaveUp, task.Cancelled, task.Failed,
	}
)

// Structs.
var (
	_ = agent.Job{
		ID: text, Task: zero[task.Task](), Policy: zero[config.Policy](), Key: text, GitDir: text, RemoteURL: text,
		Token: zero[func(context.Context, bool) (string, error)](), BaseBranch: text, Base: text, Head: text, Start: text,
		Conflicts: zero[[]string](), Claim: zero[*task.Claim](), Spent: zero[task.Usage](), Journal: zero[task.Journal](),
		Inbox: zero[task.Inbox](), Observer: zero[task.Observer](), Screenshots: zero[func([]task.Screenshot)](),
	}
	_ = agent.Options{
		Path: text, IssueURL: text, Prompt: text, Rubric: zero[[]string](), Base: text, Draft: flag, NoPR: flag, DryRun: flag,
		Settings: zero[*config.Settings](), Model: zero[llm.Model](), OnEvent: zero[task.Observer](),
	}
	_ = task.Claim{
		Title: text, Summary: text, Kind: zero[task.Kind](), Replies: zero[[]task.Reply](), ChangedTests: zero[[]task.ChangedTest](),
		Untestable: text, Draft: flag,
	}
	_ = task.Reply{ID: zero[int64](), Body: text, Resolved: flag}
	_ = task.ChangedTest{Name: text, Reason: text}
	_ = task.Event{Kind: zero[task.EventKind](), Actor: text, Tool: text, Text: text, Attempt: count, Usage: zero[task.Usage]()}
	_ = task.Entry{Kind: text, Data: zero[json.RawMessage]()}
	_ = task.Proof{
		Status: zero[task.Status](), Command: text, PerTest: flag, Checks: zero[[]task.Check](), Reason: text, Remedy: text,
		Proving: zero[[]string](), CompileOnly: flag, Failing: zero[[]string](), AlreadyFailing: zero[[]string](), Flaky: zero[[]string](),
		ChangedTests: zero[[]task.ChangedTest](), UntestedHunks: zero[[]task.Hunk](), HunksTried: count, HunksTotal: count,
	}
	_ = task.Check{ID: text, Name: text, Status: zero[task.Status](), Detail: text, Log: text}
	_ = task.Hunk{Path: text, StartLine: count, EndLine: count}
	_ = task.Judgement{ID: text, Criterion: text, Pass: flag, Evidence: text, Overridden: flag}
	_ = task.Result{
		Outcome: zero[task.Outcome](), TestsPassed: flag, PRURL: text, Branch: text, Claim: zero[task.Claim](), Plan: text,
		ChangedFiles: zero[[]string](), Usage: zero[task.Usage](), Reason: text, Remedy: text, Log: text, Tree: text,
		Proof: zero[*task.Proof](), Criteria: zero[[]task.Judgement](), Attempts: count, PatchFile: text, WithheldPatch: text,
		BlockedHosts: zero[[]string](), Notes: zero[[]string](),
	}
	_ = task.Problem{Reason: text, Remedy: text, Log: text}
	_ = task.Screenshot{Name: text, Image: zero[task.Image]()}
	_ = task.Task{
		Repository: text, Issue: zero[*task.Issue](), Instructions: text, Workflow: text, PlanOnly: flag, Rubric: zero[[]string](),
		MaxIterations: count, Kind: zero[task.Kind](), ChangedTests: zero[[]task.ChangedTest](), Unaccepted: flag,
		Earlier: zero[[]task.EarlierTurn](), Feedback: zero[[]task.Feedback](), FailedChecks: zero[[]task.FailedCheck](),
		PeoplesFiles: zero[[]string](),
	}
	_ = task.Issue{
		Number: count, URL: text, Title: text, Body: text, Author: text, Comments: zero[[]task.Comment](), Images: zero[[]task.Image](),
	}
	_ = task.Comment{Author: text, Body: text, Maintainer: flag}
	_ = task.Image{MediaType: text, Data: zero[[]byte]()}
	_ = task.EarlierTurn{Asked: text, Outcome: zero[task.Outcome](), Summary: text, Commit: text}
	_ = task.Feedback{
		ID: zero[int64](), Comment: zero[task.Comment](), Path: text, StartLine: count, Line: count, Hunk: text, Outdated: flag,
		Commit: text, Thread: zero[[]task.Comment](),
	}
	_ = task.FailedCheck{Name: text, URL: text, Log: text}
	_ = task.Usage{
		Calls: count, InputTokens: zero[int64](), CachedTokens: zero[int64](), CacheWriteTokens: zero[int64](),
		OutputTokens: zero[int64](), CostUSD: zero[float64](), UnpricedTokens: zero[int64](),
	}
)
