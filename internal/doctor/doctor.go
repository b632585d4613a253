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

// checker holds what earlier checks have found out. A part that failed its check is nil.
type checker struct {
	Options
	redactor     publish.Redactor
	healthy      bool
	app          *github.App
	registration github.Registration
	engine       sandbox.Engine
}

// Run makes every check, and reports whether none failed.
func Run(ctx context.Context, options Options) (healthy bool) {
	c := &checker{Options: options, redactor: publish.NewRedactor(options.Settings.Secrets(), ""), healthy: true}
	c.record("settings", c.checkSettings())
	c.checkApp(ctx)
	c.record("database", c.checkDatabase(ctx))
	if c.record("sandbox", c.checkSandbox(ctx)) {
		defer c.engine.Close()
	}
	c.record("toolchains", checkMicromamba())
	c.checkModels(ctx)
	if c.Name != "" {
		c.checkRepository(ctx)
	}
	return c.healthy
}

// record reports a finding, and whether later checks can build on it.
func (c *checker) record(check string, f Finding) bool {
	f.Check, f.Text = check, strings.Join(strings.Fields(c.redactor.Redact(f.Text)), " ")
	c.healthy = c.healthy && f.Verdict != Failed
	c.Report(f)
	return f.Verdict == Passed || f.Verdict == Warned
}

func (c *checker) skip(why string, checks ...string) {
	for _, check := range checks {
		c.record(check, Finding{Verdict: Skipped, Text: why})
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

// failure makes a finding of an error. remedy is for one that brings none of its own.
func (c *checker) failure(err error, remedy string) Finding {
	problem, ok := errors.AsType[*task.Problem](err)
	if !ok {
		return fail("%s. %s", strings.TrimRight(strings.ReplaceAll(err.Error(), "\n", "; "), "."), remedy)
	}
	if problem.Log == "" {
		return fail("%v", problem)
	}
	return fail("%v The output ends: %s", problem, markup.Tail(c.redactor.Redact(problem.Log), maxLog))
}

func (c *checker) checkSettings() Finding {
	switch {
	case c.SettingsErr != nil:
		return c.failure(c.SettingsErr, "docs/configuration.md lists every setting.")
	case len(c.Settings.Warnings) > 0:
		return warn("%s", strings.Join(c.Settings.Warnings, " "))
	}
	return pass("The data directory is %s.", c.Settings.DataDir)
}
