package testreport

import (
	"io"
	"path"
	"strings"
)

// goTestFiles ends the Path of a Go test, since go test names only the package.
const goTestFiles = "*_test.go"

// goEvent is a line of `go test -json`, or of the list of modules that the shim puts first.
type goEvent struct {
	Action      string
	Package     string
	Test        string
	Output      string
	ImportPath  string
	FailedBuild string
	Module      string
	Dir         string
}

type goKey struct{ pkg, test string }

// goRun follows the events of one go test command.
type goRun struct {
	root    string
	modules map[string]string
	output  map[goKey]string
	running map[goKey]bool
	failed  map[string]bool
	tests   []Test
}

func parseGo(file io.Reader, root string) []Test {
	run := goRun{
		root: root, modules: map[string]string{},
		output: map[goKey]string{}, running: map[goKey]bool{}, failed: map[string]bool{},
	}
	for event := range jsonLines[goEvent](file) {
		run.follow(event)
	}
	for key := range run.running {
		run.end(key, Failed, neverEnded+"\n"+run.output[key])
	}
	return run.tests
}

func (r *goRun) follow(event goEvent) {
	key := goKey{event.Package + event.ImportPath, event.Test}
	switch event.Action {
	case "module":
		r.modules[event.Module] = event.Dir
	case "run":
		// A benchmark has no event for its end.
		if !strings.HasPrefix(event.Test, "Benchmark") {
			r.running[key] = true
		}
	case "output", "build-output":
		if len(r.output[key]) < maxLogBytes && !strings.HasPrefix(event.Output, "=== ") {
			r.output[key] += event.Output
		}
		if strings.Contains(event.Output, "--- PASS: ") {
			delete(r.running, key)
		}
	case "pass", "skip":
		// When a process exits with 0 in the middle of a test, Go sends a pass for that test.
		if event.Test != "" && (event.Action == "skip" || !r.running[key]) {
			r.end(key, map[string]Outcome{"pass": Passed, "skip": Skipped}[event.Action], r.output[key])
		}
	case "fail":
		if event.Test != "" {
			r.end(key, Failed, r.output[key])
		} else if !r.blamed(event.Package) {
			r.end(key, Broken, r.output[goKey{pkg: event.FailedBuild}]+r.output[key])
		}
	}
}

// blamed reports whether one of a package's tests accounts for its failure.
func (r *goRun) blamed(pkg string) bool {
	for key := range r.running {
		if key.pkg == pkg {
			return true
		}
	}
	return r.failed[pkg]
}

func (r *goRun) end(key goKey, outcome Outcome, message string) {
	test := Test{ID: key.pkg, Path: r.files(key.pkg), Outcome: outcome}
	if key.test != "" {
		test.ID, test.Name = key.pkg+"."+key.test, strings.Split(key.test, "/")
	}
	if outcome != Passed {
		test.Message = relative(message, r.root)
	}
	r.tests = append(r.tests, test)
	r.failed[key.pkg] = r.failed[key.pkg] || outcome == Failed
	delete(r.running, key)
	delete(r.output, key)
}

// files finds a package's tests through the innermost module that holds it.
func (r *goRun) files(pkg string) string {
	for module := pkg; module != "." && module != "/"; module = path.Dir(module) {
		if dir, ok := r.modules[module]; ok {
			return relative(path.Join(dir, strings.TrimPrefix(pkg, module), goTestFiles), r.root)
		}
	}
	return ""
}
