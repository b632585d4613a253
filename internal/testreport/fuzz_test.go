package testreport

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/fuzztest"
	"github.com/agentfix/agentfix/internal/lang"
)

func FuzzResultsGiveEachTestOneKnownOutcome(f *testing.F) {
	fuzztest.Seed(f,
		`{"Action":"run","Package":"m/p","Test":"TestA/b"}
{"Action":"output","Package":"m/p","Test":"TestA/b","Output":"a_test.go:3: no\n"}
{"Action":"fail","Package":"m/p","Test":"TestA/b"}
{"Action":"build-output","ImportPath":"m/q","Output":"q.go:1: bad\n"}
{"Action":"fail","Package":"m/q","FailedBuild":"m/q"}`,
		"     Running unittests src/lib.rs (target/debug/deps/calc-0af3)\ntest a::b ... ok\ntest c - should panic ... FAILED\n"+
			"---- c stdout ----\nno\n   Doc-tests calc\ntest src/lib.rs - add (line 3) ... ignored\nerror[E0425]: x\nerror: could not compile `calc`\n",
		`{"testResults":[{"name":"/w/a.test.js","status":"failed","message":"no","assertionResults":[{"ancestorTitles":["a"],"title":"b","status":"failed","failureMessages":["no"]}]}]}`,
		`{"id":"/w/t.py::a","outcome":"started"}`+"\n"+`{"id":"/w/t.py::b","name":["b"],"path":"/w/t.py","outcome":"passed"}`,
		`<testsuite name="s"><testcase classname="a.B" name="c" time="1"><failure message="no"/></testcase><testcase name="d"><skipped/></testcase></testsuite>`,
		"[ERROR] COMPILATION ERROR :\n[ERROR] /w/A.java:[3,4] cannot find symbol\n")
	f.Fuzz(func(t *testing.T, text string) {
		list := newTestList()
		list.add(append(parseJUnit(strings.NewReader(text)).tests, compileFailure(text)...), false)
		for _, format := range []string{"go", "cargo", "jest", "vitest", "records"} {
			list.add(parserOf(format)(strings.NewReader(text), "/w").Tests, false)
		}
		seen := map[string]bool{}
		for _, test := range list.sorted() {
			if seen[test.ID] || !slices.Contains([]lang.Outcome{lang.Passed, lang.Skipped, lang.Failed, lang.Broken}, test.Outcome) {
				t.Errorf("got %+v", test)
			}
			seen[test.ID] = true
		}
	})
}
