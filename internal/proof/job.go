package proof

import (
	"fmt"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/testreport"
)

// job is one command on one tree.
type job struct {
	tree    string
	command string
	// only narrows the run to the tests of these files, and tests to these alone.
	only    []string
	tests   []testreport.Test
	timeout time.Duration
	// plain is set for a command that is not a test suite.
	plain bool
	// probed is set when the tree has probes, whose marks are to be read.
	probed bool
	// parse names files whose syntax is checked, in place of any command.
	parse []string
	// repeat tells deliberate further runs from the first.
	repeat       int
	changedFiles string
}

func (j job) again() job {
	j.repeat++
	return j
}

// times returns the job and its repeats, n in all.
func (j job) times(n int) []job {
	var jobs []job
	for range n {
		jobs, j = append(jobs, j), j.again()
	}
	return jobs
}

func (j job) narrowed() bool { return j.only != nil || j.tests != nil }

func (j job) whole() job {
	j.only, j.tests = nil, nil
	return j
}

// narrowedTo asks for the tests alone, if each of them can be named.
func (j job) narrowedTo(tests []testreport.Test) job {
	if len(tests) == 0 || len(tests) > maxChosenTests || slices.ContainsFunc(tests, func(t testreport.Test) bool { return len(t.Name) == 0 }) {
		return j
	}
	j = j.whole()
	for _, t := range tests {
		j.tests = append(j.tests, testreport.Test{ID: t.ID, Name: t.Name, Path: t.Path})
	}
	return j
}

// maxChosenTests keeps a runner's command line within the system's limit.
const maxChosenTests = 200

func (j job) key() string { return fmt.Sprintf("%#v", j) }
