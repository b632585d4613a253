package proof

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/testreport"
)

// aliases gives steady IDs to the tests whose titles hold something random.
// It learns which those are from two runs of the same code.
type aliases struct {
	// steady has the IDs that are known not to vary.
	steady   map[string]bool
	patterns []pattern
}

// pattern is what stays the same around the random part of an ID.
type pattern struct{ prefix, suffix string }

func (p pattern) matches(t testreport.Test) bool {
	return len(t.Name) > 0 && len(t.ID) > len(p.prefix)+len(p.suffix) && strings.HasPrefix(t.ID, p.prefix) && strings.HasSuffix(t.ID, p.suffix)
}

func (a *aliases) keep(tests []testreport.Test) {
	if a.steady == nil {
		a.steady = map[string]bool{}
	}
	for _, t := range tests {
		a.steady[t.ID] = true
	}
}

var alphanumeric = regexp.MustCompile(`[\pL\pN]+`)

func (a *aliases) learn(first, second result) {
	a.keep(filter(first.Tests, second.has))
	fresh := filter(second.Tests, func(t testreport.Test) bool { return !a.steady[t.ID] })
	recurring := map[string]bool{}
	for _, word := range alphanumeric.FindAllString(strings.Join(ids(fresh), " "), -1) {
		recurring[word] = true
	}
	for _, t := range first.Tests {
		random := filter(alphanumeric.FindAllStringIndex(t.ID, -1), func(at []int) bool { return !recurring[t.ID[at[0]:at[1]]] })
		if a.steady[t.ID] || !second.covers(t) || len(random) == 0 {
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
func (a *aliases) apply(r result) result {
	if len(a.patterns) == 0 {
		return r
	}
	tests := slices.Concat(r.failing(), r.passing(), filter(r.Tests, func(t testreport.Test) bool { return t.Outcome == testreport.Skipped }))
	counts := map[pattern]int{}
	for i, t := range tests {
		at := slices.IndexFunc(a.patterns, func(p pattern) bool { return p.matches(t) })
		if at < 0 || a.steady[t.ID] {
			continue
		}
		p := a.patterns[at]
		tests[i].ID = p.prefix + "…" + p.suffix
		if counts[p]++; counts[p] > 1 {
			tests[i].ID += fmt.Sprintf(" #%d", counts[p])
		}
	}
	slices.SortFunc(tests, func(a, b testreport.Test) int { return strings.Compare(a.ID, b.ID) })
	return r.with(tests)
}
