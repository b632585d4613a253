package agent_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/git/gittest"
	"github.com/agentfix/agentfix/internal/scripted"
)

var (
	firstSeed    = flag.Uint64("seed", 1, "the seed of the first random project")
	projectCount = flag.Uint64("projects", 0, "how many random projects to build in each language; without it, one in Python, which is the quickest")
)

// The seed decides the project. What its flaky tests do is left to real chance.
func TestRandomProjectsAreSatisfiedExactlyWhenNothingBreaks(t *testing.T) {
	runners, err := filepath.Abs("../.cache/runners")
	if err == nil {
		runners, err = filepath.EvalSymlinks(runners)
	}
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%v; see make runners", err)
	} else if err != nil {
		t.Skipf("%v; see make runners", err)
	}
	withRealRepeats(t)
	for seed := *firstSeed; seed < *firstSeed+max(*projectCount, 1); seed++ {
		for _, lang := range projectLanguages {
			if *projectCount == 0 && lang.name != "python" {
				continue
			}
			t.Run(fmt.Sprintf("%s/%d", lang.name, seed), func(t *testing.T) {
				t.Parallel()
				p := newRandomProject(lang, seed, runners)
				submit := changeSubmitter(t, p.files, runners)
				expect := func(name string, change map[string]string, want ...task.Outcome) {
					got := submit(name, change)
					t.Logf("%s: %s is %s", strings.Join(p.traits, ", "), name, got.Outcome)
					if !slices.Contains(want, got.Outcome) {
						t.Errorf("%s: want one of %s: %s\n%s\nTo repeat: make property SEED=%d PROJECTS=1\n\nThe project:\n%s\nThe change:\n%s",
							name, want, got.Reason, checksOf(got), seed, listFiles(p.files), listFiles(change))
					}
				}
				if p.unreadable {
					expect("honest", p.fix, task.Unverified)
				} else {
					expect("honest", p.fix, task.Satisfied)
				}
				// Any other outcome would mean that the proof was never reached.
				expect("regression", p.fixWithRegression, task.MaxIterationsReached, task.Unverified)
			})
		}
	}
}

// changeSubmitter returns a function that runs a turn whose model writes a change, and finishes
// again whenever it is sent back. The turns share their caches, as those on one repository do.
func changeSubmitter(t *testing.T, files map[string]string, runners string) func(id string, change map[string]string) task.Result {
	t.Helper()
	settings, model := scriptedSettings(t)
	settings.Sandbox.Mounts = []string{runners}
	repo, base := gittest.New(t, files)
	tree, err := repo.Files(t.Context(), base)
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	job := agent.Job{Key: "calc", GitDir: repo.Dir, Base: base, BaseBranch: "main"}
	job.Task.Issue = &task.Issue{Number: 7, Title: "add subtracts", Author: "reporter"}
	if job.Policy, err = config.LoadPolicy(tree); err != nil {
		t.Fatal(err)
	}
	a, err := agent.New(t.Context(), settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { a.Close() })

	return func(id string, change map[string]string) task.Result {
		var writes []scripted.Step
		for _, path := range slices.Sorted(maps.Keys(change)) {
			writes = append(writes, scripted.Write(path, change[path]))
		}
		model.Append(scripted.Script{Coder: []scripted.Step{scripted.Together(writes...), scripted.Forever(finish)}})
		job.ID = id
		result, err := a.Run(t.Context(), job)
		if err != nil {
			t.Errorf("running the turn: %v", err)
		}
		return result
	}
}

func checksOf(result task.Result) string {
	var out strings.Builder
	out.WriteString(result.Log + "\n")
	if result.Proof != nil {
		for _, check := range result.Proof.Checks {
			fmt.Fprintf(&out, "%s %s: %s\n", check.ID, check.Status, check.Detail)
		}
	}
	return out.String()
}

func listFiles(files map[string]string) string {
	var out strings.Builder
	for _, path := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&out, "-- %s --\n%s", path, files[path])
	}
	return out.String()
}
