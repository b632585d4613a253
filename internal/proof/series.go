package proof

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/testreport"
)

const (
	// quickRun is the time within which a run is cheaper to repeat than to cut down.
	quickRun = 3 * time.Second
	// A failure on the base is an old one after this many runs, or after two if they are slow.
	runsOnBase = 6
	// A comparison stops at the first of these, though never before its first round.
	maxRounds      = 40
	comparisonTime = 2 * time.Minute
)

// series is runs of one tree. The first is the one that the others look into.
type series []result

func (s series) passes(t testreport.Test) int {
	return len(filter(s, func(r result) bool { return r.outcome(t) == testreport.Passed }))
}

func (s series) fails(t testreport.Test) int {
	return len(filter(s, func(r result) bool { return r.outcome(t).Red() }))
}

func (s series) tally(t testreport.Test) string {
	return fmt.Sprintf("in %d of %d runs", s.fails(t), s.fails(t)+s.passes(t))
}

func (s series) firstFailure(t testreport.Test) result {
	return s[max(slices.IndexFunc(s, func(r result) bool { return r.outcome(t).Red() }), 0)]
}

// next is the first repeat of a job that the series lacks.
func (s series) next(j job) job {
	for j.repeat = 0; slices.ContainsFunc(s, func(r result) bool { return r.job.key() == j.key() }); {
		j = j.again()
	}
	return j
}

// excusing returns the first run as it would have been had the given tests not failed.
func (s series) excusing(excused []testreport.Test) result {
	r := s[0]
	if len(excused) == 0 {
		return r
	}
	var tests []testreport.Test
	for _, t := range r.Tests {
		switch {
		case !slices.ContainsFunc(excused, same(t)):
			tests = append(tests, t)
		case len(t.Name) > 0:
			t.Outcome, t.Message = testreport.Passed, ""
			tests = append(tests, t)
		default:
			// A group that did not break has its tests instead.
			if at := slices.IndexFunc(s, func(later result) bool { return later.outcome(t) == testreport.Passed }); at >= 0 {
				tests = append(tests, filter(s[at].Tests, func(held testreport.Test) bool { return t.Stops(held) && !r.has(held) })...)
			}
		}
	}
	stepsFail := r.unexplained() && !slices.ContainsFunc(excused, same(otherSteps))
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
	for len(seen) < runsOnBase && slices.ContainsFunc(first.failures(), func(t testreport.Test) bool { return seen.passes(t) == 0 }) {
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

// comparison finds out whether tests that worked on the base fail because of the change.
type comparison struct {
	*runner
	base, changed series
}

// flaky tests fail on the base too, and are seen to pass with the change.
func (c *comparison) flaky(t testreport.Test) bool {
	return c.base.fails(t) > 0 && c.changed.passes(t) > 0
}

// broken tests have failed so often, and only with the change, that chance would do it once in a thousand.
func (c *comparison) broken(t testreport.Test) bool {
	fails := c.changed.fails(t)
	return c.base.fails(t) == 0 && (fails >= 5 && c.changed.passes(t) == 0 || fails >= 10)
}

// unclear tests failed just once, or have all but stopped passing on the base as well.
func (c *comparison) unclear(t testreport.Test) bool {
	return !c.flaky(t) && (c.changed.fails(t) == 1 && c.changed.passes(t) > 0 || c.base.fails(t) > 3*c.base.passes(t))
}

func (c *comparison) blames(t testreport.Test) bool { return !c.flaky(t) && !c.unclear(t) }

// settle runs both sides until each suspect is flaky or one is broken: the suspects
// alone if the suite is slow, and then all of it, since a test may fail only in company.
func (c *comparison) settle(ctx context.Context, suspects []testreport.Test) error {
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
			runs, err := c.runWhile(ctx, jobs, always)
			if err != nil {
				return err
			}
			c.changed, c.base = append(c.changed, runs[0]), append(slices.Clip(c.base), runs[1])
			spent += max(runs[0].took, runs[1].took)
			if !slices.ContainsFunc(suspects, func(t testreport.Test) bool { return runs[0].outcome(t) != "" }) {
				break
			}
		}
	}
	return nil
}
