package source_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/internal/source"
)

// samples says how to run each file in testdata, as strictly as its tools allow.
// A sample calls all its functions but those named miss_*, and its comments say PROSE.
var samples = map[string]struct {
	program, script string
	compiled        bool
	packages        []string
}{
	"sample.py":   {program: "python3", script: "python3 -W error sample.py"},
	"sample.cjs":  {program: "node", script: "node sample.cjs"},
	"sample.mjs":  {program: "node", script: `node sample.mjs && rm -f /tmp/agentfix-reached/* && node --import 'data:text/javascript,delete process.getBuiltinModule' sample.mjs`},
	"sample.ts":   {program: "node", script: "node /node_modules/typescript/bin/tsc --strict --noUnusedLocals --allowUnreachableCode false --skipLibCheck --target es2020 sample.ts && node sample.js", packages: []string{"typescript"}},
	"sample.tsx":  {program: "node", script: "/node_modules/.bin/esbuild --jsx-factory=React.hit_create --format=cjs sample.tsx | node", packages: []string{"."}},
	"sample.sh":   {program: "dash", script: "dash sample.sh && bash sample.sh"},
	"sample.rb":   {program: "ruby", script: "ruby -w sample.rb"},
	"sample.php":  {program: "php", script: "php -d error_reporting=-1 -d display_errors=1 sample.php"},
	"sample.go":   {program: "go", script: "touch empty.txt && go vet sample.go && go run sample.go", compiled: true},
	"sample.rs":   {program: "rustc", script: "rustc --edition 2021 sample.rs && ./sample", compiled: true},
	"Sample.java": {program: "javac", script: "javac -J-XX:TieredStopAtLevel=1 -Xlint:all -Werror Sample.java && java Sample", compiled: true},
	"sample.kt":   {program: "kotlinc", script: "kotlinc sample.kt && kotlin SampleKt", compiled: true},
	"sample.c":    {program: "cc", script: "cc -std=c89 -pedantic -Wall -Wextra -Wshadow -Wmissing-prototypes -Werror sample.c && ./a.out", compiled: true},
	"sample.cpp":  {program: "c++", script: "c++ -std=c++17 -pedantic -Wall -Wextra -Werror sample.cpp && ./a.out", compiled: true},
}

// probeAll asks for a mark at the top level and in every function.
func probeAll(path, text string) []source.Probe {
	probes := []source.Probe{{Mark: "top"}}
	for i, function := range source.Functions(path, text) {
		name := strings.Trim(function.Name, "#?=~()")
		probes = append(probes, source.Probe{Function: &function, Mark: fmt.Sprintf("%s.%d", name, i)})
	}
	return probes
}

func TestRewrittenCodeBehavesAsBeforeAndMarksWhatIsReached(t *testing.T) {
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text := sample(t, name)
			probes := probeAll(name, text)
			instrumented, unplaced := source.Instrument(name, text, probes)
			box := start(t, files{
				"original/" + name: text, "instrumented/" + name: instrumented, "bare/" + name: source.Code(name, text),
				"commented/" + name: text + source.Comment(name, text, "exit(1) */ ?> \\u000a \\\r\"\n/* '"),
			}, s.packages...)
			require(t, box, s.program)

			want := run(t, box, "mkdir "+source.MarkDir+" && cd original && "+s.script)
			for _, dir := range []string{"bare", "commented", "instrumented"} {
				if got := run(t, box, "cd "+dir+" && "+s.script); got != want {
					t.Errorf("the %s code printed\n%s\nand the original\n%s", dir, got, want)
				}
			}
			marks := strings.Fields(run(t, box, "ls "+source.MarkDir))
			for _, probe := range probes {
				placed := !strings.HasPrefix(probe.Mark, "unplaced_") && (probe.Function != nil || !s.compiled)
				if slices.Contains(unplaced, probe.Mark) == placed {
					t.Errorf("%s: unplaced are %q", probe.Mark, unplaced)
				}
				if reached := placed && !strings.HasPrefix(probe.Mark, "miss_"); slices.Contains(marks, probe.Mark) != reached {
					t.Errorf("%s: the marks are %q", probe.Mark, marks)
				}
			}
		})
	}
}

func TestProbesLeaveMarksUnderRunnersThatReplaceModules(t *testing.T) {
	const body = `
test("neg", () => {
  const spy = runner.spyOn(fs, "writeFileSync");
  expect(neg(1)).toBe(-1);
  expect(spy).not.toHaveBeenCalled();
});`
	for runner, content := range map[string]files{
		"jest": {
			"calc.js":      "exports.neg = (a) => -a;\nexports.unused = () => 0;\n",
			"calc.test.js": `jest.mock("fs"); const runner = jest, fs = require("fs"), { neg } = require("./calc");` + body,
		},
		"vitest run": {
			"calc.js":      "export const neg = (a) => -a;\nexport const unused = () => 0;\n",
			"calc.test.js": `import { vi, vi as runner, test, expect } from "vitest"; import fs from "fs"; import { neg } from "./calc"; vi.mock("fs");` + body,
		},
		"mocha --check-leaks calc.test.js": {
			"calc.js":      "exports.neg = (a) => -a;\nexports.unused = () => 0;\n",
			"calc.test.js": `it("neg", () => require("assert").equal(require("./calc").neg(1), -1));`,
		},
	} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			instrumented, _ := source.Instrument("calc.js", content["calc.js"], probeAll("calc.js", content["calc.js"]))
			content["calc.js"], content["package.json"] = instrumented, "{}"
			box := start(t, content, ".")
			run(t, box, "mkdir "+source.MarkDir+" && /node_modules/.bin/"+runner)
			if diff := cmp.Diff("neg.0\ntop\n", run(t, box, "ls "+source.MarkDir)); diff != "" {
				t.Errorf("marks (-want +got):\n%s", diff)
			}
		})
	}
}

func TestInstrumentedFilesAreBuiltTogether(t *testing.T) {
	for script, content := range map[string]files{
		"go run a.go b.go":            {"a.go": "package main\nfunc main() { b() }", "b.go": "package main; func b() {}"},
		"cc a.c b.c && ./a.out":       {"a.c": "#include \"c.h\"\nint b(void);\nint main(void) { return b() + c(); }", "b.c": "#include \"c.h\"\nint b(void) { return c(); }", "c.h": "static inline int c(void) { return 0; }"},
		"rustc --test a.rs && ./a -q": {"a.rs": "#![no_std]\nmod b;\n#[test] fn a() { b::b() }", "b.rs": "pub fn b() {}"},
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			for name, text := range content {
				instrumented, _ := source.Instrument(name, text, []source.Probe{{Function: &source.Functions(name, text)[0], Mark: name}})
				content[name] = instrumented
			}
			box := start(t, content)
			require(t, box, strings.Fields(script)[0])
			run(t, box, "mkdir "+source.MarkDir+" && "+script)
			if marks := strings.Fields(run(t, box, "ls "+source.MarkDir)); len(marks) != len(content) {
				t.Errorf("the marks are %q, want one for each file", marks)
			}
		})
	}
}

func TestProbesThatHaveNoPlaceAreNamed(t *testing.T) {
	const text = "def neg(a):\n    return -a\n"
	for name, tt := range map[string]struct {
		path  string
		probe source.Probe
	}{
		"an unknown language":         {"calc.ml", source.Probe{Mark: "a"}},
		"a mark that is code":         {"calc.py", source.Probe{Mark: `a"; $(b)`}},
		"a function of other text":    {"calc.py", source.Probe{Function: &source.Functions("calc.py", "\n"+text)[0], Mark: "a"}},
		"declarations that never run": {"calc.d.ts", source.Probe{Mark: "a"}},
	} {
		if got, unplaced := source.Instrument(tt.path, text, []source.Probe{tt.probe}); got != text || !slices.Equal(unplaced, []string{tt.probe.Mark}) {
			t.Errorf("%s: got %q and the unplaced %q", name, got, unplaced)
		}
	}
}
