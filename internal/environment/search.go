package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ci"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/internal/markup"
)

// search tries candidates on one base. Only the best so far stays set up.
type search struct {
	Request
	tree       *lang.Tree
	declared   ci.Declared
	candidates []candidate

	tried []*trial
	best  *trial
}

// find returns the trial to go on with.
func (s *search) find(ctx context.Context) (_ *trial, err error) {
	defer func() {
		if err != nil && s.best != nil {
			s.best.close()
		}
	}()
	for i, c := range s.candidates {
		if _, err := s.try(ctx, c, nil); err != nil {
			return nil, err
		}
		if i == 0 && s.best.health != sound {
			if err := s.backdate(ctx, c); err != nil {
				return nil, err
			}
		}
		if s.best.health == sound {
			break
		}
	}
	gaveUp := ""
	if s.needsInstaller() {
		if gaveUp, err = s.install(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.widen(ctx); err != nil {
		return nil, err
	}
	if s.best.health == unusable || s.best.health == idle && s.hasTests() && s.Source.Policy.TestCommand == "" && !s.best.noCommand {
		return nil, s.failure(gaveUp)
	}
	if first := s.tried[0]; first != s.best && first.problem != nil && !reflect.DeepEqual(first.candidate, s.best.candidate) {
		s.best.ready.Notes = append(s.best.ready.Notes, fmt.Sprintf("agentfix uses %s, since it could not use %s. %s", s.best.candidate, first.candidate, first.problem.Reason))
	}
	if survey := s.best.survey; survey.Passed > 0 && len(survey.NotRun) > 0 && s.Source.Policy.TestCommand == "" && len(s.best.candidate.From.Tests) > 0 {
		s.best.ready.Notes = append(s.best.ready.Notes, "The test command runs no test of "+markup.CodeList(survey.NotRun)+", so the proof says nothing of those.")
	}
	return s.best, nil
}

// try sets a candidate up and runs its tests, unless an earlier trial came to the same. With a rival, which works
// but may run too few tests, the candidate gets the same projects and a limited time, and wins if it covers the rival.
func (s *search) try(ctx context.Context, c candidate, rival *trial) (*trial, error) {
	t := &trial{candidate: c}
	var patience time.Duration
	if rival != nil {
		patience = 3*rival.survey.Took + time.Minute
	}
	source, err := s.sourceFor(c)
	if err == nil {
		t.setup, t.command = fmt.Sprint(c.Insisted, c.Needs, source.Plan.Setup, source.Plan.Env, c.ServiceCommand), source.Plan.TrialCommand()
		if rival != nil {
			t.command = source.Plan.TestCommand(rival.ready.Env.Plan.TrialDirs())
		}
		if at := slices.IndexFunc(s.tried, t.repeats); at >= 0 {
			return s.tried[at], nil
		}
		if len(s.candidates) > 1 || c.byInstaller() {
			s.note("Trying " + c.String() + ".")
		}
		// A configured command that nothing competes with need not hold up the coder.
		if len(s.candidates) == 1 && s.Source.Policy.TestCommand != "" && !c.byInstaller() || s.NoTests {
			t.command = ""
			t.ready, err = s.setUp(ctx, c, s.Abort)
		} else {
			t.ready, err = s.setUp(ctx, c, nil)
			t.noCommand = source.Plan.TestCommand(nil) == ""
		}
	}
	if err == nil {
		err = t.runTests(ctx, patience)
	}
	if problem, ok := errors.AsType[*task.Problem](err); ok && ctx.Err() == nil {
		t.health, t.problem, t.setupFailed = unusable, problem, true
	} else if err != nil {
		t.close()
		return nil, err
	}
	s.tried = append(s.tried, t)
	if t.problem != nil && len(s.candidates) > 1 && !c.byInstaller() {
		s.note(t.problem.Reason)
	}
	if s.best == nil || rival == nil && t.beats(s.best) || rival != nil && t.covers(rival) {
		if s.best != nil {
			s.best.close()
		}
		s.best = t
	} else {
		t.close()
	}
	return t, nil
}

// backdate tries a candidate with the releases of its base's day. Where nothing locks them, later ones may have broken it.
func (s *search) backdate(ctx context.Context, c candidate) error {
	source, err := s.sourceFor(c)
	if err != nil || source.Plan.Setup == "" || slices.ContainsFunc(source.Plan.Manifests, ecosystem.IsLockfile) {
		return nil //nolint:nilerr // The candidate's trial has reported it.
	}
	changed, err := source.Repo.LastChanged(ctx, source.Base)
	day := changed.UTC().Add(48 * time.Hour).Truncate(24 * time.Hour)
	var variables []string
	for _, language := range languages.All {
		if language.AsOf != "" && slices.ContainsFunc(s.tree.Paths, func(file string) bool { return languages.Of(file) == language }) {
			for name := range strings.FieldsSeq(language.AsOf) {
				variables = append(variables, name+"="+day.Format(time.RFC3339))
			}
		}
	}
	if err != nil || len(variables) == 0 || day.After(time.Now()) {
		return err
	}
	c.Env, c.From.Env, c.AsOf = slices.Concat(variables, c.Env), slices.Concat(c.From.Env, []string{"the base's date"}), day.Format(time.DateOnly)
	_, err = s.try(ctx, c, nil)
	return err
}

func (s *search) hasTests() bool {
	const stub = 200 // A shorter file that defines no test is only a place for some.
	return slices.ContainsFunc(s.tree.Paths, func(file string) bool {
		if !s.tree.IsTest(file) || !languages.Is(file, lang.Code, lang.OtherCode) {
			return false
		}
		text := s.tree.Text(".", file)
		return len(text) > stub || languages.Regexp(lang.TestDefinition).MatchString(text)
	})
}

// needsInstaller reports whether the sandbox is at fault, and the configuration leaves room to mend that.
func (s *search) needsInstaller() bool {
	switch policy, best := s.Source.Policy, s.best; {
	case policy.SetupCommand != "" && (policy.TestCommand != "" || best.setupFailed):
		return false
	case best.health == idle:
		return s.hasTests()
	default:
		return best.health == unusable || best.health == failing && best.survey.Lacking > best.survey.Passed
	}
}

// failure explains why nothing works. Its cause is that of the way that came furthest, or else of the first.
func (s *search) failure(gaveUp string) *task.Problem {
	problem := *s.best.problem
	var others []string
	for _, t := range s.tried {
		if t != s.best && t.problem != nil && !t.candidate.byInstaller() && t.problem.Reason != problem.Reason {
			others = append(others, fmt.Sprintf("With %s: %s", t.candidate, t.problem.Reason))
		}
	}
	if len(s.candidates) > 1 {
		problem.Reason = fmt.Sprintf("No way was found to run the tests. With %s: %s", s.best.candidate, problem.Reason)
	}
	problem.Reason = strings.TrimSpace(strings.Join(slices.Concat([]string{problem.Reason}, others, []string{gaveUp}), " "))
	problem.Remedy = cmp.Or(problem.Remedy, "Set `setup_command` and `test_command` in `.ai/config.yaml`.")
	return &problem
}

func (s *search) note(text string) {
	s.Source.Emit.Emit(task.Event{Kind: task.EventNote, Text: markup.Head(text, 1000)})
}
