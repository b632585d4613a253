package environment

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/proof"
)

// health is how well a candidate serves, from worst to best.
type health int

const (
	// unusable means that setup fails, or the test command cannot start.
	unusable health = iota
	// idle means that no test runs, or none can pass for want of something.
	idle
	// failing means that many tests fail, or the command does. That may be the very bug.
	failing
	sound
)

// trial is what came of trying a candidate.
type trial struct {
	candidate candidate
	// setup stands for all that decides the state of the sandbox, and command is what was run there.
	setup, command string
	ready          *Ready

	health health
	survey proof.Survey
	// problem says what is wrong, unless it is sound.
	problem                *task.Problem
	setupFailed, noCommand bool
}

func (t *trial) close() {
	if t.ready != nil {
		t.ready.Close()
		t.ready = nil
	}
}

// repeats reports whether t would end as an earlier trial did.
func (t *trial) repeats(earlier *trial) bool {
	return t.setup == earlier.setup && (earlier.setupFailed || t.command == earlier.command)
}

// beats prefers an earlier candidate, unless this one is clearly better.
func (t *trial) beats(earlier *trial) bool {
	switch {
	case t.candidate.byInstaller() && t.health != sound:
		return false
	case t.health != earlier.health:
		return t.health > earlier.health
	case t.health == unusable:
		return earlier.setupFailed && !t.setupFailed
	case t.health == sound:
		return false
	}
	return 10*t.survey.Passed > 11*earlier.survey.Passed
}

// worthRemembering leaves out what a passing fault may have caused, and what a later commit may mend.
func (t *trial) worthRemembering() bool {
	return t.health == sound || t.health == failing && t.survey.Passed > 0 && len(t.survey.BlockedHosts) == 0
}

func (t *trial) runTests(ctx context.Context, patience time.Duration) (err error) {
	if t.command == "" {
		if t.health = sound; t.noCommand {
			t.health, t.problem = idle, &task.Problem{Reason: "No test command was found."}
		}
		return nil
	}
	bounded := ctx
	if patience > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	prover := t.ready.Prover
	if t.survey, err = prover.Survey(bounded, t.command); bounded.Err() != nil && ctx.Err() == nil {
		t.survey, err = proof.Survey{TimedOut: true, Ending: "takes much longer"}, nil
	}
	if err != nil {
		return err
	}
	var fault string
	t.health, fault = judge(t.survey, t.candidate)
	// A bare exit status says little, and a model may have made its report up.
	unproven := slices.Contains(t.candidate.From.Tests, task.FromInstaller) ||
		t.survey.Passed == 0 && t.candidate.testsFromCI()
	if t.health == sound && unproven {
		if own, err := prover.RunsOwnTests(ctx, t.command, t.survey); err != nil {
			return err
		} else if !own {
			t.health, fault = idle, "does as well when the repository's tests are broken, so it does not run them"
		}
	}
	if t.health != sound {
		t.problem = &task.Problem{Reason: fmt.Sprintf("The test command %s %s.", markup.Code(markup.Head(t.command, 300)), fault), Log: t.survey.Log}
		if hosts := t.survey.BlockedHosts; len(hosts) > 0 {
			t.problem.Reason += " The sandbox was refused access to " + markup.CodeList(hosts) + "."
			t.problem.Remedy = "If the tests need that, add " + markup.Code(`allow_hosts: ["`+strings.Join(hosts, `", "`)+`"]`) + " to `.ai/config.yaml`."
		}
	}
	return nil
}

// judge returns a survey's health and, unless that is sound, what the command does wrong.
func judge(s proof.Survey, c candidate) (health, string) {
	switch {
	case s.ProgramMissing:
		return unusable, "needs a program that the sandbox lacks (exit status 127)"
	case s.TimedOut:
		return failing, s.Ending
	case s.Empty:
		return idle, "runs no test"
	case s.Passed == 0 && (s.Lacking > 0 || s.LacksSomething):
		return idle, "passes no test, for want of something in the sandbox"
	case s.Unexplained:
		return failing, s.Ending
	case s.Lacking > s.Passed:
		return failing, fmt.Sprintf("passes %d tests, and cannot run %d for want of something in the sandbox", s.Passed, s.Lacking)
	case (10*s.Failed > s.Passed || 10*s.Broken > len(s.TestFiles)) && (!c.Insisted || s.Passed <= s.Failed):
		return failing, fmt.Sprintf("passes %d tests and fails %d", s.Passed, s.Failed)
	case c.byInstaller() && !c.Insisted && s.Passed > 0 && len(s.NotRun) > 0:
		return failing, "runs no test of " + markup.CodeList(s.NotRun)
	}
	return sound, ""
}
