package proof

import (
	"context"
	"slices"

	"github.com/agentfix/agentfix/internal/testreport"
)

// runner gives one proof the results of jobs, with the same name for a test in every run.
type runner struct {
	runs    *runs
	aliases aliases
}

func (r *runner) run(ctx context.Context, j job) (result, error) {
	res, err := r.runs.run(ctx, j)
	return r.aliases.apply(res), err
}

// runWhile runs the jobs side by side, and returns their results in order, up to the first for which holds does not.
func (r *runner) runWhile(ctx context.Context, jobs []job, holds func(result) bool) (series, error) {
	var results series
	for i, j := range jobs {
		for _, next := range jobs[i:min(i+parallelRuns, len(jobs))] {
			r.runs.begin(ctx, next)
		}
		res, err := r.run(ctx, j)
		if results = append(results, res); err != nil || !holds(res) {
			return results, err
		}
	}
	return results, nil
}

func always(result) bool { return true }

// learnAliases runs the base and the change again where their tests' names differ, to see which differ by chance.
func (r *runner) learnAliases(ctx context.Context, base, after result, spelledOut func(testreport.Test) bool) error {
	newcomers := filter(after.Tests, func(t testreport.Test) bool { return !base.has(t) && !spelledOut(t) })
	if len(newcomers) == 0 || after.cutShort() {
		return nil
	}
	vanished := filter(base.Tests, func(t testreport.Test) bool { return !after.has(t) && len(t.Name) > 0 })
	r.aliases.keep(filter(after.Tests, func(t testreport.Test) bool { return base.has(t) || spelledOut(t) }))
	for _, side := range []struct {
		first result
		tests []testreport.Test
	}{{base, vanished}, {after, newcomers}} {
		if len(side.tests) == 0 {
			continue
		}
		j := side.first.job
		if side.first.took > quickRun {
			j.only = filesOf(side.tests)
		}
		second, err := r.runs.run(ctx, j.again())
		if err != nil {
			return err
		}
		r.aliases.learn(side.first, second)
	}
	return nil
}

// filesOf returns the files that hold the tests, or nil if a runner does not say.
func filesOf(tests []testreport.Test) []string {
	var paths []string
	for _, t := range tests {
		paths = append(paths, t.Path)
	}
	if slices.Contains(paths, "") {
		return nil
	}
	return distinct(paths)
}
