// Package doctor checks an installation by trying each of its parts for real.
//
// It promises that a failure never stops the checks that do not depend on it, that each
// finding is one line with its remedy and no secret, and that nothing is written to GitHub.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/sandbox"
)

const maxLog = 600

// Verdict is how a check ended.
type Verdict string

// The verdicts. A check is skipped when one that it depends on has failed.
const (
	Passed  Verdict = "ok"
	Warned  Verdict = "warn"
	Failed  Verdict = "FAIL"
	Skipped Verdict = "skip"
)

// Finding is the result of one check.
type Finding struct {
	Check   string
	Verdict Verdict
	Text    string
}

func (f Finding) String() string { return fmt.Sprintf("%-4s  %-13s %s", f.Verdict, f.Check, f.Text) }

// Options say what to check.
type Options struct {
	Settings config.Settings
	// SettingsErr is what was wrong with loading them.
	SettingsErr error
	// Owner and Name are the repository to set up and test, if there is one.
	Owner, Name string
	// Report hears of each finding as it is made.
	Report func(Finding)
}

// examination holds what earlier checks have found out. A part that failed its check is nil.
type examination struct {
	Options
	redactor     publish.Redactor
	healthy      bool
	app          *github.App
	registration github.Registration
	engine       sandbox.Engine
}

// Run makes every check, and reports whether none failed.
func Run(ctx context.Context, options Options) (healthy bool) {
	e := &examination{Options: options, redactor: publish.NewRedactor(options.Settings.Secrets(), ""), healthy: true}
	e.note("settings", e.checkSettings())
	e.examineApp(ctx)
	e.note("database", e.checkDatabase(ctx))
	if e.note("sandbox", e.checkSandbox(ctx)) {
		defer e.engine.Close()
	}
	e.examineModels(ctx)
	if e.Name != "" {
		e.examineRepository(ctx)
	}
	return e.healthy
}

// note reports a finding, and whether later checks can build on it.
func (e *examination) note(check string, f Finding) bool {
	f.Check, f.Text = check, strings.Join(strings.Fields(e.redactor.Redact(f.Text)), " ")
	e.healthy = e.healthy && f.Verdict != Failed
	e.Report(f)
	return f.Verdict == Passed || f.Verdict == Warned
}

func (e *examination) skip(why string, checks ...string) {
	for _, check := range checks {
		e.note(check, Finding{Verdict: Skipped, Text: why})
	}
}

func pass(format string, args ...any) Finding {
	return Finding{Verdict: Passed, Text: fmt.Sprintf(format, args...)}
}

func warn(format string, args ...any) Finding {
	return Finding{Verdict: Warned, Text: fmt.Sprintf(format, args...)}
}

func fail(format string, args ...any) Finding {
	return Finding{Verdict: Failed, Text: fmt.Sprintf(format, args...)}
}

// failure words an error. remedy is for one that brings none of its own.
func (e *examination) failure(err error, remedy string) Finding {
	problem, ok := errors.AsType[*task.Problem](err)
	if !ok {
		return fail("%s. %s", strings.TrimRight(strings.ReplaceAll(err.Error(), "\n", "; "), "."), remedy)
	}
	if problem.Log == "" {
		return fail("%v", problem)
	}
	return fail("%v The output ends: %s", problem, markup.Tail(e.redactor.Redact(problem.Log), maxLog))
}

func (e *examination) checkSettings() Finding {
	switch {
	case e.SettingsErr != nil:
		return e.failure(e.SettingsErr, "docs/configuration.md lists every setting.")
	case len(e.Settings.Warnings) > 0:
		return warn("%s", strings.Join(e.Settings.Warnings, " "))
	}
	return pass("The data directory is %s.", e.Settings.DataDir)
}
