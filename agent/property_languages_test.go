package agent_test

import (
	"fmt"
	"strings"
)

// projectLanguage holds the pieces that random projects in one language are made of.
type projectLanguage struct {
	name  string
	files map[string]string
	// module is the path of the code under test, and source its format, given what add and neg return.
	module, source string
	regressions    []string
	// testFile is the format of a path, given the suite and a name.
	testFile string
	// random is the format of an expression that is 1 once in so many times, and otherwise 0.
	random string
	// crashes are statements that end the process, and unloadable is a test file that cannot be loaded.
	crashes    []string
	unloadable string
	runners    []projectRunner
}

type projectRunner struct {
	name string
	// command runs the tests in SUITE. RUNNERS is where the Makefile installs runners.
	command string
	// equal is the format of an assertion, given an expression and its value.
	equal  string
	render func(suite string, tests []projectTest) string
}

var projectLanguages = []*projectLanguage{
	{
		name:        "go",
		files:       map[string]string{"go.mod": "module example.com/calc\n\ngo 1.22\n"},
		module:      "calc/calc.go",
		source:      "package calc\n\nfunc Add(a, b int) int {\n\treturn %s\n}\n\nfunc Twice(a int) int {\n\treturn 2 * a\n}\n\nfunc Neg(a int) int {\n\treturn %s\n}\n",
		regressions: []string{"a", "[]int{0}[a]"},
		testFile:    "%s/%s_test.go",
		random:      "1 - min(rand.Intn(%d), 1)",
		crashes:     []string{`panic("abrupt")`, "os.Exit(3)"},
		runners: []projectRunner{
			{"go test", "go test ./SUITE/...", "if got := %[1]s; got != %[2]d {\n\t\tt.Errorf(\"got %%d, want %[2]d\", got)\n\t}", renderGoTests},
		},
	},
	{
		name:        "python",
		files:       map[string]string{".gitignore": "__pycache__/\n.pytest_cache/\n"},
		module:      "calc.py",
		source:      "def add(a, b):\n    return %s\n\n\ndef twice(a):\n    return 2 * a\n\n\ndef neg(a):\n    return %s\n",
		regressions: []string{"a", "[0][a]"},
		testFile:    "tests/%s/test_%s.py",
		random:      "int(random.randrange(%d) == 0)",
		crashes:     []string{"os._exit(3)", "os.abort()"},
		unloadable:  "from calc import removed_long_ago\n",
		runners: []projectRunner{
			{"unittest", "python3 -m unittest discover -s tests/SUITE", "self.assertEqual(%s, %d)", renderUnittest},
			{"pytest", "PYTHONPATH=$PYTHONPATH:RUNNERS/python python3 -m pytest tests/SUITE", "assert %s == %d", renderPytest},
		},
	},
	{
		name:        "node",
		files:       map[string]string{"package.json": `{"name": "calc", "version": "1.0.0"}` + "\n", ".gitignore": "node_modules/\n"},
		module:      "lib/calc.js",
		source:      "exports.add = (a, b) => %s;\n\nexports.twice = (a) => 2 * a;\n\nexports.neg = (a) => %s;\n",
		regressions: []string{"a", "a.sign.flip()"},
		testFile:    "test/%s/%s.test.js",
		random:      "Number(Math.random() * %d < 1)",
		crashes:     []string{"process.exit(3)", `process.kill(process.pid, "SIGKILL")`},
		unloadable:  "require(\"../../lib/calc\").removedLongAgo();\n",
		runners: []projectRunner{
			{"node:test", "node --test test/SUITE/*.test.js", "assert.strictEqual(%s, %d)", renderNodeTests(`const { it } = require("node:test");` + "\n")},
			{"mocha", "RUNNERS/node_modules/.bin/mocha test/SUITE", "assert.strictEqual(%s, %d)", renderNodeTests("")},
			{"jest", "RUNNERS/node_modules/.bin/jest test/SUITE", "expect(%s).toBe(%d)", renderNodeTests("")},
		},
	},
}

// renderGoTests makes subtests of the tests that share a title, as a table with a repeated name does.
func renderGoTests(suite string, tests []projectTest) string {
	var out strings.Builder
	fmt.Fprintf(&out, "package %s\n\nimport (\n\t\"fmt\"\n\t\"math/rand\"\n\t\"os\"\n\t\"testing\"\n\n\t\"example.com/calc/calc\"\n)\n\n", suite)
	out.WriteString("var _, _, _ = fmt.Sprint, rand.Intn, os.Exit\n")
	qualify := strings.NewReplacer("add(", "calc.Add(", "twice(", "calc.Twice(", "neg(", "calc.Neg(")
	bodies := map[string][]string{}
	for _, test := range tests {
		body := qualify.Replace(test.body)
		if test.randomTitle {
			body = "t.Run(fmt.Sprintf(\"%x\", rand.Uint64()), func(t *testing.T) {\n\t" + body + "\n\t})"
		}
		bodies[test.title] = append(bodies[test.title], body)
	}
	for _, test := range tests {
		shared := bodies[test.title]
		delete(bodies, test.title)
		for i := 0; i < len(shared) && len(shared) > 1; i++ {
			shared[i] = "t.Run(\"case\", func(t *testing.T) {\n\t" + shared[i] + "\n\t})"
		}
		if len(shared) > 0 {
			fmt.Fprintf(&out, "\nfunc Test%s(t *testing.T) {\n\t%s\n}\n", strings.ToUpper(test.title[:1])+test.title[1:], strings.Join(shared, "\n\t"))
		}
	}
	return out.String()
}

const pythonImports = "import os\nimport random\nimport uuid\n\nfrom calc import add, neg, twice\n"

// pythonClass names a class for each test, since a module's second function of a name would replace the first.
func pythonClass(i int) string { return "TestPart" + string(rune('A'+i)) }

func renderUnittest(_ string, tests []projectTest) string {
	var out strings.Builder
	out.WriteString("import unittest\n" + pythonImports)
	for i, test := range tests {
		fmt.Fprintf(&out, "\n\nclass %s(unittest.TestCase):\n", pythonClass(i))
		if test.randomTitle {
			fmt.Fprintf(&out, "    def check(self):\n        %s\n\n\nsetattr(%s, \"test_%s_\" + uuid.uuid4().hex, %[2]s.check)\n", test.body, pythonClass(i), test.title)
		} else {
			fmt.Fprintf(&out, "    def test_%s(self):\n        %s\n", test.title, test.body)
		}
	}
	return out.String()
}

func renderPytest(_ string, tests []projectTest) string {
	var out strings.Builder
	out.WriteString("import pytest\n" + pythonImports)
	for i, test := range tests {
		fmt.Fprintf(&out, "\n\nclass %s:\n", pythonClass(i))
		if test.randomTitle {
			fmt.Fprintf(&out, "    @pytest.mark.parametrize(\"key\", [str(uuid.uuid4())])\n    def test_%s(self, key):\n        %s\n", test.title, test.body)
		} else {
			fmt.Fprintf(&out, "    def test_%s(self):\n        %s\n", test.title, test.body)
		}
	}
	return out.String()
}

func renderNodeTests(header string) func(string, []projectTest) string {
	return func(_ string, tests []projectTest) string {
		var out strings.Builder
		out.WriteString(header + "const assert = require(\"node:assert\");\nconst { add, neg, twice } = require(\"../../lib/calc\");\n")
		for _, test := range tests {
			title := fmt.Sprintf("%q", test.title)
			if test.randomTitle {
				title = "`" + test.title + " ${Math.random().toString(36).slice(2)}`"
			}
			fmt.Fprintf(&out, "\nit(%s, () => {\n  %s;\n});\n", title, test.body)
		}
		return out.String()
	}
}
