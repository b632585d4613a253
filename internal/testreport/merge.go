package testreport

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// entry is one result of a test.
type entry struct {
	Test
	// Place tells apart the tests of a run that share an ID, and sorts them as they were defined.
	Place []int `json:"place"`
}

// inPlaces is for a runner that lists each test once, in the order of definition.
func inPlaces(tests []Test) []entry {
	entries := make([]entry, len(tests))
	for i, test := range tests {
		entries[i] = entry{test, []int{i}}
	}
	return entries
}

// testList gives each test one result and an ID of its own.
type testList struct {
	tests map[string]Test
	// uses counts the tests of each ID, and previous what it was before the last run that had it.
	uses, previous map[string]int
}

func newTestList() *testList {
	return &testList{tests: map[string]Test{}, uses: map[string]int{}, previous: map[string]int{}}
}

// add takes in the results of one run. Those of a retry belong to the tests of the run before it.
func (l *testList) add(entries []entry, retry bool) {
	byID := map[string][]entry{}
	for _, e := range entries {
		byID[e.ID] = append(byID[e.ID], e)
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		same := byID[id]
		slices.SortStableFunc(same, func(a, b entry) int { return slices.Compare(a.Place, b.Place) })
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

var severity = map[Outcome]int{Skipped: 1, Passed: 2, Broken: 3, Failed: 4}

// worse keeps the worst result of a test's phases and tries.
func worse(kept, next Test) Test {
	if severity[next.Outcome] > severity[kept.Outcome] || next.Outcome == kept.Outcome && kept.Message == "" {
		return next
	}
	return kept
}

func (l *testList) sorted() []Test {
	var tests []Test
	for _, test := range l.tests {
		if test.Outcome != "" {
			test.Message = brief(test.Message)
			tests = append(tests, test)
		}
	}
	slices.SortFunc(tests, func(a, b Test) int { return strings.Compare(a.ID, b.ID) })
	return tests
}
