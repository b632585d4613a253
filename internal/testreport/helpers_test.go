package testreport_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/testreport"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

type (
	files    map[string]string
	outcomes map[string]lang.Outcome
)

const (
	passed  = lang.Passed
	failed  = lang.Failed
	skipped = lang.Skipped
	broken  = lang.Broken
)

// project is a few files in a sandbox.
type project struct {
	t   *testing.T
	box sandbox.Sandbox
}

func newProject(t *testing.T, content files, spec sandbox.Spec) project {
	t.Helper()
	dir := sandboxtest.TempDir(t)
	for name, text := range content {
		file := filepath.Join(dir, "tree", name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	spec.Dir = "/workspace"
	spec.Volumes = []sandbox.Volume{{Target: spec.Dir, Layers: []string{dir + "/tree"}, Changes: dir + "/changes"}}
	box, err := sandboxtest.Engine(t).Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	return project{t, box}
}

func (p project) run(command string, only ...string) testreport.Report {
	p.t.Helper()
	report, err := testreport.Run(p.t.Context(), p.box, testreport.Options{Command: command, Only: only, Timeout: 10 * time.Minute})
	if err != nil {
		p.t.Fatal(err)
	}
	return report
}

// expect runs the command and compares the outcome of every test.
func (p project) expect(want outcomes, command string, only ...string) testreport.Report {
	p.t.Helper()
	report := p.run(command, only...)
	p.compare(want, command, report)
	return report
}

func (p project) compare(want outcomes, command string, report testreport.Report) {
	p.t.Helper()
	got := outcomes{}
	for _, test := range report.Tests {
		got[test.ID] = test.Outcome
	}
	if diff := cmp.Diff(want, got); diff != "" || !report.PerTest {
		p.t.Errorf("%s: per test %t, outcomes (-want +got):\n%s\n%s", command, report.PerTest, diff, report.Log)
	}
}

func expectDetails(t *testing.T, report testreport.Report, id, path, message string) {
	t.Helper()
	for _, test := range report.Tests {
		if test.ID == id && (test.Path != path || !strings.Contains(test.Message, message)) {
			t.Errorf("%s is in %q with the message %q, want %q and %q", id, test.Path, test.Message, path, message)
		}
	}
}

func unavailable(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is missing", what)
	}
	t.Skipf("%s is missing", what)
}

// runners mounts a directory of the third-party runners that the Makefile installs.
func runners(t *testing.T, name string) sandbox.Mount {
	t.Helper()
	dir, err := filepath.Abs("../../.cache/runners/" + name)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); err != nil {
		unavailable(t, dir)
	}
	return sandbox.Mount{Source: dir, Target: "/opt/" + name}
}

func (f files) with(more files) files {
	merged := maps.Clone(f)
	maps.Copy(merged, more)
	return merged
}

// expectChosen runs the tests of an earlier report that have these IDs. Only the wanted results may come of it.
func (p project) expectChosen(want outcomes, command string, earlier testreport.Report, ids ...string) {
	p.t.Helper()
	chosen := slices.DeleteFunc(slices.Clone(earlier.Tests), func(test lang.Test) bool { return !slices.Contains(ids, test.ID) })
	report, err := testreport.Run(p.t.Context(), p.box, testreport.Options{Command: command, Tests: chosen, Timeout: 10 * time.Minute})
	if err != nil {
		p.t.Fatal(err)
	}
	p.compare(want, command, report)
	expectRest(p.t, report, "")
}
