package golang

import (
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

// testFiles ends the Path of a Go test, since go test names only the package.
const testFiles = "*_test.go"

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

// goRun follows the events of one go test command, and of the rounds after its crashes.
type goRun struct {
	root     string
	modules  map[string]string
	packages map[string]*goPackage
}

// goPackage follows the rounds of one package. Its maps are keyed by the names of tests.
type goPackage struct {
	tests  []lang.Test
	rounds int
	// crashed is set when the latest round did not reach its end, and stuck when another would do no better.
	crashed, stuck bool
	// culprits failed in a round that crashed, and have no subtest that did.
	culprits map[string]bool

	output map[string]string
	// running is false for a test that waits for its turn.
	running         map[string]bool
	failed          []string
	began, finished bool
}

func parseGo(file io.Reader, root string) lang.Results { return followGo(file, root).results() }

func followGo(file io.Reader, root string) *goRun {
	run := &goRun{root: root, modules: map[string]string{}, packages: map[string]*goPackage{}}
	for event := range lang.JSONLines[goEvent](file) {
		if event.Action == "module" {
			run.modules[event.Module] = event.Dir
		} else {
			run.pkg(event.Package+event.ImportPath).follow(event, run.pkg(event.FailedBuild).output[""])
		}
	}
	return run
}

func (r *goRun) pkg(name string) *goPackage {
	if r.packages[name] == nil {
		r.packages[name] = &goPackage{culprits: map[string]bool{}, output: map[string]string{}, running: map[string]bool{}}
	}
	return r.packages[name]
}

func (r *goRun) results() (found lang.Results) {
	for name, pkg := range r.packages {
		tests := slices.Clone(pkg.tests)
		for test := range pkg.running {
			tests = append(tests, lang.Test{Name: strings.Split(test, "/"), Outcome: lang.Failed, Message: lang.NeverEnded + "\n" + pkg.output[test]})
		}
		for _, test := range tests {
			test.ID, test.Path, test.Message = name, r.files(name), lang.TrimRoot(test.Message, r.root)
			if len(test.Name) > 0 {
				test.ID += "." + strings.Join(test.Name, "/")
			}
			found.Tests = append(found.Tests, lang.Entry{Test: test})
		}
		if pkg.crashed {
			found.Unseen = append(found.Unseen, lang.RestOf(name))
		}
	}
	return found
}

func (p *goPackage) follow(event goEvent, buildOutput string) {
	test := event.Test
	switch event.Action {
	case "run", "cont", "pause":
		// A benchmark has no event for its end.
		if !strings.HasPrefix(test, "Benchmark") {
			p.running[test], p.began = event.Action != "pause", true
		}
	case "output", "build-output":
		p.keepOutput(test, event.Output)
	case "pass", "skip", "fail":
		_, open := p.running[test]
		switch {
		case test == "":
			p.endRound(event.Action == "fail", buildOutput)
		case event.Action == "fail":
			p.failed = append(p.failed, test)
			p.end(test, lang.Failed, p.output[test])
		case event.Action == "skip":
			p.end(test, lang.Skipped, p.output[test])
		case !open:
			p.end(test, lang.Passed, "")
		case p.finished:
		default:
			// When a process exits with 0 in the middle of a test, Go sends the package's pass for that test.
			p.endRound(false, "")
		}
	}
}

func (p *goPackage) keepOutput(test, text string) {
	if !strings.HasPrefix(text, "=== ") {
		// A failure comes after what a test logs, so the end is kept as well.
		if kept := p.output[test]; len(kept) > 2*lang.MaxLogBytes {
			p.output[test] = lang.ShortenMessage(kept, libraryFrame) + "\n"
		}
		p.output[test] += text
	}
	if strings.Contains(text, "--- PASS: ") {
		delete(p.running, test)
	}
	p.finished = p.finished || test == "" && (strings.HasSuffix(text, "PASS\n") || strings.HasSuffix(text, "FAIL\n"))
}

func (p *goPackage) end(test string, outcome lang.Outcome, message string) {
	p.tests = append(p.tests, lang.Test{Name: strings.Split(test, "/"), Outcome: outcome, Message: message})
	delete(p.running, test)
	delete(p.output, test)
}

func (p *goPackage) endRound(failed bool, buildOutput string) {
	p.rounds++
	wasCrashed := p.crashed
	p.crashed = (p.began || wasCrashed) && !p.finished
	if p.crashed {
		p.findCulprits()
	} else {
		for test := range p.running {
			p.failed = append(p.failed, test)
			p.end(test, lang.Failed, lang.NeverEnded+"\n"+p.output[test])
		}
	}
	if failed && len(p.failed) == 0 && (!p.crashed || p.stuck) {
		p.tests = append(p.tests, lang.Test{Outcome: lang.Broken, Message: buildOutput + p.output[""]})
	}
	p.output, p.running, p.failed, p.began, p.finished = map[string]string{}, map[string]bool{}, nil, false, false
}

// findCulprits finds what the next round must leave out. A test that panics is reported to have
// failed. One that exits is not, and can be told only when it is the only one running.
func (p *goPackage) findCulprits() {
	suspects := innermost(p.failed)
	if len(suspects) == 0 {
		active := slices.DeleteFunc(slices.Sorted(maps.Keys(p.running)), func(test string) bool { return !p.running[test] })
		if suspects = innermost(active); len(suspects) > 1 && p.rounds == 1 {
			return
		}
		for _, test := range active {
			p.failed = append(p.failed, test)
			p.end(test, lang.Failed, lang.NeverEnded+"\n"+p.output[test]+p.output[""])
		}
	} else {
		p.copyPanic(suspects[len(suspects)-1])
	}
	before := len(p.culprits)
	for _, test := range suspects {
		p.culprits[test] = true
	}
	p.stuck = len(p.culprits) == before
}

// copyPanic gives a subtest the trace of its panic, which Go prints under the outermost test.
func (p *goPackage) copyPanic(subtest string) {
	outermost, name := p.tests[len(p.tests)-1], strings.Split(subtest, "/")
	_, trace, found := strings.Cut(outermost.Message, "\npanic: ")
	if !found || len(name) == 1 || !slices.Equal(outermost.Name, name[:1]) {
		return
	}
	// The tests around a panic end at once, so any other result in between clears the subtest.
	if i := len(p.tests) - len(name); i >= 0 && slices.Equal(p.tests[i].Name, name) {
		p.tests[i].Message += "panic: " + trace
	}
}

// innermost drops the tests of which a subtest is listed.
func innermost(tests []string) []string {
	parents := map[string]bool{}
	for _, test := range tests {
		for i := range len(test) {
			if test[i] == '/' {
				parents[test[:i]] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return parents[test] })
}

// files finds a package's tests through the innermost module that holds it.
func (r *goRun) files(pkg string) string {
	for module := pkg; module != "." && module != "/"; module = path.Dir(module) {
		if dir, ok := r.modules[module]; ok {
			return lang.TrimRoot(path.Join(dir, strings.TrimPrefix(pkg, module), testFiles), r.root)
		}
	}
	return ""
}
