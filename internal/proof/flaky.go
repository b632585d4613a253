package proof

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/lang"
)

// flakeFilter tells failures by chance from those that the change causes. It
// notes the flaky tests in seen, and in report those that it cannot decide.
type flakeFilter struct {
	runner *runner
	seen   *results
	report *report
}

// settleBase makes the base's result one that others can be compared with: IDs that vary
// between test runs are made stable, and a failure stands only if it happens every time.
func (f flakeFilter) settleBase(ctx context.Context, withChange job, hasLiteralName func(test) bool) error {
	r, seen := f.runner, f.seen
	after, err := r.run(ctx, withChange)
	if err != nil {
		return err
	}
	if err := r.learnStableIDs(ctx, seen.base, after, hasLiteralName); err != nil {
		return err
	}
	if seen.baseRuns, err = r.confirmFailures(ctx, r.ids.apply(seen.base)); err != nil {
		return err
	}
	flaky := filter(seen.baseRuns[0].failures(), func(t test) bool { return seen.baseRuns.passes(t) > 0 })
	seen.flaky, seen.base = append(seen.flaky, ids(flaky)...), seen.baseRuns.withPassed(flaky)
	return nil
}

// run runs a job, and looks closer when only what worked on the base went wrong in it.
func (f flakeFilter) run(ctx context.Context, j job) (result, error) {
	first, err := f.runner.run(ctx, j)
	if err != nil || first.cutShort() {
		return first, err
	}
	suspects := filter(first.failures(), func(t test) bool { return !f.seen.base.outcome(t).Red() })
	if !all(suspects, f.seen.workedOnBase) {
		return first, nil
	}
	return f.excuse(ctx, first, suspects)
}

// excuse returns the result with those suspects passed that the change cannot be blamed for.
func (f flakeFilter) excuse(ctx context.Context, first result, suspects []test) (result, error) {
	c, err := f.compareWithBase(ctx, series{first}, suspects)
	if err != nil {
		return result{}, err
	}
	return c.changed.withPassed(except(suspects, c.blames)), nil
}

// compareWithBase settles the suspects, and records those that are flaky or unclear.
func (f flakeFilter) compareWithBase(ctx context.Context, changed series, suspects []test) (*comparison, error) {
	c := &comparison{base: f.seen.baseRuns, changed: changed, repeats: f.runner.repeats}
	if err := c.settle(ctx, f.runner, suspects); err != nil {
		return nil, err
	}
	f.seen.baseRuns, f.seen.flaky = c.base, append(f.seen.flaky, ids(filter(suspects, c.flaky))...)
	if unclear := filter(suspects, c.unclear); len(unclear) > 0 {
		t := unclear[0]
		f.report.add(passesAfter.unknown(doubt{
			Reason: fmt.Sprintf("Chance and the change cannot be told apart for %s: it failed %s with the change, and %s on the base.",
				t.ID, c.changed.failureRate(t), c.base.failureRate(t)),
			Remedy: "Make that test steady, or ask again.",
			Log:    failureLog(c.changed.firstFailure(t), unclear),
		}))
	}
	return c, nil
}

// comparison finds out whether tests that worked on the base fail because of the change.
type comparison struct {
	base, changed series
	repeats       Repeats
}

// flaky tests fail on the base too, and are seen to pass with the change.
func (c *comparison) flaky(t test) bool {
	return c.base.fails(t) > 0 && c.changed.passes(t) > 0
}

// broken tests have failed so often, and only with the change, that chance would do it once in a thousand.
func (c *comparison) broken(t test) bool {
	fails := c.changed.fails(t)
	return c.base.fails(t) == 0 && (fails >= c.repeats.New && c.changed.passes(t) == 0 || fails >= 2*c.repeats.New)
}

// unclear tests failed just once, or have all but stopped passing on the base as well.
func (c *comparison) unclear(t test) bool {
	return !c.flaky(t) && (c.changed.fails(t) == 1 && c.changed.passes(t) > 0 || c.base.fails(t) > 3*c.base.passes(t))
}

func (c *comparison) blames(t test) bool { return !c.flaky(t) && !c.unclear(t) }

// settle runs both sides until each suspect is flaky or one is broken: the suspects
// alone if the suite is slow, and then all of it, since a test may fail only beside others.
func (c *comparison) settle(ctx context.Context, r *runner, suspects []test) error {
	scopes := []func(job) job{job.whole}
	if base := c.base[0]; base.took > quickRun && base.job.narrowedTo(suspects).narrowed() {
		scopes = slices.Insert(scopes, 0, func(j job) job { return j.narrowedTo(suspects) })
	}
	for _, scope := range scopes {
		// The runs' own times are counted, so that remembered runs give the same answer again.
		var spent time.Duration
		for round := 0; round < maxRounds && spent < comparisonTime; round++ {
			if all(suspects, c.flaky) || slices.ContainsFunc(suspects, c.broken) {
				return nil
			}
			jobs := []job{c.changed.next(scope(c.changed[0].job)), c.base.next(scope(c.base[0].job))}
			runs, err := r.runWhile(ctx, jobs, func(result) bool { return true })
			if err != nil {
				return err
			}
			c.changed, c.base = append(c.changed, runs[0]), append(slices.Clip(c.base), runs[1])
			spent += max(runs[0].took, runs[1].took)
			if !slices.ContainsFunc(suspects, func(t test) bool { return runs[0].outcome(t) != "" }) {
				break
			}
		}
	}
	return nil
}

const (
	// quickRun is the time within which a test run is cheaper to repeat than to cut down.
	quickRun = 3 * time.Second
	// A comparison stops at the first of these, though never before its first round.
	maxRounds      = 40
	comparisonTime = 2 * time.Minute
)

// series is test runs of one tree: a first one, and the repeats that test its failures.
type series []result

func (s series) passes(t test) int {
	return len(filter(s, func(r result) bool { return r.outcome(t) == lang.Passed }))
}

func (s series) fails(t test) int {
	return len(filter(s, func(r result) bool { return r.outcome(t).Red() }))
}

func (s series) failureRate(t test) string {
	return fmt.Sprintf("in %d of %d runs", s.fails(t), s.fails(t)+s.passes(t))
}

func (s series) firstFailure(t test) result {
	return s[max(slices.IndexFunc(s, func(r result) bool { return r.outcome(t).Red() }), 0)]
}

// next is the first repeat of a job that the series lacks.
func (s series) next(j job) job {
	for j.repeat = 0; slices.ContainsFunc(s, func(r result) bool { return r.job.key() == j.key() }); {
		j = j.again()
	}
	return j
}

// withPassed returns the first result as it would have been had the given tests not failed.
func (s series) withPassed(excused []test) result {
	r := s[0]
	if len(excused) == 0 {
		return r
	}
	var tests []test
	for _, t := range r.Tests {
		switch {
		case !includes(excused, t):
			tests = append(tests, t)
		case isNamed(t):
			t.Outcome, t.Message = lang.Passed, ""
			tests = append(tests, t)
		default:
			// A group that did not break has its tests instead.
			if at := slices.IndexFunc(s, func(later result) bool { return later.outcome(t) == lang.Passed }); at >= 0 {
				tests = append(tests, filter(s[at].Tests, func(held test) bool { return t.Stops(held) && !r.has(held) })...)
			}
		}
	}
	stepsFail := r.unexplained() && !includes(excused, unreportedSteps)
	if r = r.with(tests); !stepsFail {
		r.OtherFailure = ""
		if len(r.failing()) == 0 {
			r.Exit.Code = 0
		}
	}
	return r
}

// confirmFailures runs what failed on the base again, to tell old failures from chance.
func (r *runner) confirmFailures(ctx context.Context, first result) (series, error) {
	seen := series{first}
	j := first.job
	if first.took > quickRun {
		j = j.narrowedTo(first.failures())
	}
	for len(seen) < r.repeats.Old && slices.ContainsFunc(first.failures(), func(t test) bool { return seen.passes(t) == 0 }) {
		run, err := r.run(ctx, seen.next(j))
		if err != nil {
			return nil, err
		}
		seen = append(seen, run)
		if j.narrowed() && !all(first.failing(), run.has) {
			j = j.whole()
		} else if run.took > 3*quickRun {
			break
		}
	}
	return seen, nil
}
