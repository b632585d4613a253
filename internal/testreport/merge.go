package testreport

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

// testList gives each test one result and an ID of its own.
type testList struct {
	tests map[string]lang.Test
	// uses counts the tests of each ID, and previous what it was before the last run that had it.
	uses, previous map[string]int
}

func newTestList() *testList {
	return &testList{tests: map[string]lang.Test{}, uses: map[string]int{}, previous: map[string]int{}}
}

// add takes in the results of one run. Those of a retry belong to the tests of the run before it.
func (l *testList) add(entries []lang.Entry, retry bool) {
	byID := map[string][]lang.Entry{}
	for _, e := range entries {
		byID[e.ID] = append(byID[e.ID], e)
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		same := byID[id]
		slices.SortStableFunc(same, func(a, b lang.Entry) int { return slices.Compare(a.Place, b.Place) })
		if !retry {
			l.previous[id] = l.uses[id]
		}
		number := l.previous[id]
		for i, e := range same {
			if i == 0 || !slices.Equal(e.Place, same[i-1].Place) {
				number++
				// A title may itself end in such a number.
				for number > 1 && byID[numbered(id, number)] != nil {
					number++
				}
			}
			e.ID = numbered(id, number)
			l.tests[e.ID] = worse(l.tests[e.ID], e.Test)
		}
		l.uses[id] = max(l.uses[id], number)
	}
}

func numbered(id string, number int) string {
	if number == 1 {
		return id
	}
	return fmt.Sprintf("%s #%d", id, number)
}

var severity = map[lang.Outcome]int{lang.Skipped: 1, lang.Passed: 2, lang.Broken: 3, lang.Failed: 4}

// worse keeps the worst result of a test's phases and tries.
func worse(kept, next lang.Test) lang.Test {
	if severity[next.Outcome] > severity[kept.Outcome] || next.Outcome == kept.Outcome && kept.Message == "" {
		return next
	}
	return kept
}

func (l *testList) sorted() []lang.Test {
	var tests []lang.Test
	for _, test := range l.tests {
		if test.Outcome != "" {
			test.Message = lang.ShortenMessage(test.Message, languages.Regexp(lang.LibraryFrame))
			tests = append(tests, test)
		}
	}
	slices.SortFunc(tests, func(a, b lang.Test) int { return strings.Compare(a.ID, b.ID) })
	return tests
}
