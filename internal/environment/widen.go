package environment

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ecosystem"
)

// scriptStart is what may differ between two ways to start the same script or target.
var scriptStart = regexp.MustCompile(`^((ba)?sh )?(\./)?| -[kB]\b`)

// widen keeps one of CI's several jobs, or the installer, from hiding the rest of the suite. Unless their command is
// seen to run all of it, the detected command takes its place, or where no runner reports, follows it.
func (s *search) widen(ctx context.Context) error {
	narrow := s.best
	if narrow.health < failing || narrow.survey.TimedOut || len(narrow.candidate.From.Tests) == 0 || s.Source.Policy.TestCommand != "" ||
		narrow.survey.Passed > 0 && len(narrow.survey.NotRun) == 0 && !narrow.namesTestFiles() {
		return nil
	}
	wider := narrow.candidate
	wider.TestCommand, wider.From.Tests = "", nil
	wider.Recipes = lo.FilterMap(wider.Recipes, func(r ecosystem.Recipe, _ int) (ecosystem.Recipe, bool) {
		r.Test, r.Warm = nil, nil
		return r, r.HasSetup()
	})
	source, err := s.sourceFor(wider)
	detected := source.Plan.TestCommand(narrow.ready.Env.Plan.TrialDirs())
	if err != nil || detected == "" || scriptStart.ReplaceAllString(detected, "") == scriptStart.ReplaceAllString(narrow.command, "") {
		return nil //nolint:nilerr // There is nothing to compare with.
	}
	if narrow.survey.Passed > 0 {
		if tried, err := s.try(ctx, wider, narrow); err != nil || s.best != narrow || !tried.addsTo(narrow) {
			return err
		}
	}
	if !narrow.ready.Env.Plan.HasOneTestCommand() {
		return nil
	}
	both := narrow.candidate
	both.TestCommand, both.From.Tests = "("+narrow.command+") && ("+detected+")", append(slices.Clip(both.From.Tests), task.FromDetection)
	_, err = s.try(ctx, both, narrow)
	return err
}

// addsTo reports whether t works, and may run tests that the other does not. Old failures do not matter.
func (t *trial) addsTo(other *trial) bool {
	works := t.health >= failing && !t.survey.TimedOut && !t.survey.Unexplained && t.survey.Lacking <= other.survey.Lacking+t.survey.Passed/10
	return works && (other.survey.Passed == 0 || t.survey.Passed == 0 || other.namesTestFiles() || !lo.Every(t.survey.NotRun, other.survey.NotRun))
}

// covers reports whether t can take the other's place.
func (t *trial) covers(other *trial) bool {
	return t.addsTo(other) && t.survey.Passed >= other.survey.Passed && lo.Every(other.survey.NotRun, t.survey.NotRun)
}

// namesTestFiles reports whether the command would miss a new one.
func (t *trial) namesTestFiles() bool {
	return slices.ContainsFunc(t.survey.TestFiles, func(file string) bool {
		name := strings.TrimSuffix(path.Base(file), path.Ext(file))
		return strings.ContainsAny(name, "._-") && strings.Contains(t.command, name)
	})
}
