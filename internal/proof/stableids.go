package proof

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// stableIDs gives fixed IDs to the tests whose titles hold something random.
// It learns which those are from two test runs of the same code.
type stableIDs struct {
	// stable has the IDs that are known not to vary.
	stable   map[string]bool
	patterns []pattern
}

// pattern is what stays the same around the random part of an ID.
type pattern struct{ prefix, suffix string }

func (p pattern) matches(t test) bool {
	return isNamed(t) && len(t.ID) > len(p.prefix)+len(p.suffix) && strings.HasPrefix(t.ID, p.prefix) && strings.HasSuffix(t.ID, p.suffix)
}

func (a *stableIDs) markStable(tests []test) {
	for _, t := range tests {
		a.stable[t.ID] = true
	}
}

var alphanumeric = regexp.MustCompile(`[\pL\pN]+`)

// learn takes the patterns from two test runs of the same code.
func (a *stableIDs) learn(first, second result) {
	a.markStable(filter(first.Tests, second.has))
	fresh := filter(second.Tests, func(t test) bool { return !a.stable[t.ID] })
	recurring := lo.Keyify(alphanumeric.FindAllString(strings.Join(ids(fresh), " "), -1))
	for _, t := range first.Tests {
		random := filter(alphanumeric.FindAllStringIndex(t.ID, -1), func(at []int) bool { return !lo.HasKey(recurring, t.ID[at[0]:at[1]]) })
		if a.stable[t.ID] || !second.covers(t) || len(random) == 0 {
			continue
		}
		p := pattern{t.ID[:random[0][0]], t.ID[random[len(random)-1][1]:]}
		if !slices.Contains(a.patterns, p) && slices.ContainsFunc(fresh, p.matches) {
			a.patterns = append(a.patterns, p)
		}
	}
	// The closest fit is tried first.
	slices.SortStableFunc(a.patterns, func(p, q pattern) int { return cmp.Compare(len(q.prefix+q.suffix), len(p.prefix+p.suffix)) })
}

// apply renames the tests that fit a pattern. Those that share one are numbered, the failing ones first.
func (a *stableIDs) apply(r result) result {
	if len(a.patterns) == 0 {
		return r
	}
	tests := slices.Concat(r.failing(), r.passing(), filter(r.Tests, r.skipped))
	counts := map[pattern]int{}
	for i, t := range tests {
		at := slices.IndexFunc(a.patterns, func(p pattern) bool { return p.matches(t) })
		if at < 0 || a.stable[t.ID] {
			continue
		}
		p := a.patterns[at]
		tests[i].ID = p.prefix + "…" + p.suffix
		if counts[p]++; counts[p] > 1 {
			tests[i].ID += fmt.Sprintf(" #%d", counts[p])
		}
	}
	slices.SortFunc(tests, func(a, b test) int { return strings.Compare(a.ID, b.ID) })
	return r.with(tests)
}

// learnStableIDs runs the base and the change again where their tests' names differ, to see which differ by chance.
func (r *runner) learnStableIDs(ctx context.Context, base, after result, hasLiteralName func(test) bool) error {
	appeared := filter(after.Tests, func(t test) bool { return !base.has(t) && !hasLiteralName(t) })
	if len(appeared) == 0 || after.cutShort() {
		return nil
	}
	vanished := filter(base.Tests, func(t test) bool { return !after.has(t) && isNamed(t) })
	r.ids.markStable(filter(after.Tests, func(t test) bool { return base.has(t) || hasLiteralName(t) }))
	for _, side := range []struct {
		first result
		tests []test
	}{{base, vanished}, {after, appeared}} {
		if len(side.tests) == 0 {
			continue
		}
		j := side.first.job
		if side.first.took > quickRun {
			j.only = filesOf(side.tests)
		}
		second, err := r.cache.run(ctx, j.again())
		if err != nil {
			return err
		}
		r.ids.learn(side.first, second)
	}
	return nil
}
