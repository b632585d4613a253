package testreport_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

func newGoProject(t *testing.T, content files) project {
	t.Helper()
	spec := toolchain(t, "go")
	cache, fill := sandboxtest.GoCache(t)
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: cache, Target: cache})
	p := newProject(t, content, spec)
	p.run(fill)
	return p
}

func TestGo(t *testing.T) {
	t.Parallel()
	const header = "import \"testing\"\n"
	p := newGoProject(t, files{
		"go.mod":   "module example.com/calc\ngo 1.22\n",
		"Makefile": "test:\n\t@go test -count=1 -vet=off ./...\n",
		"calc_test.go": "package calc\n" + header + `
func TestPasses(t *testing.T) { t.Log("quiet") }
func TestCases(t *testing.T) {
	t.Run("one and one", func(t *testing.T) {})
	t.Run("fails", func(t *testing.T) { t.Error("got \"<1>\" & \\n") })
}
func TestSkips(t *testing.T) { t.Skip("no database") }
`,
		"broken/broken_test.go": "package broken\n" + header + "func TestIt(t *testing.T) { missing() }\n",
		"leaves/leaves_test.go": "package leaves\nimport \"syscall\"\n" + header + "func TestIt(t *testing.T) { syscall.Exit(0) }\n",
	})

	const calc = "example.com/calc"
	report := p.expect(outcomes{
		calc + ".TestPasses": passed, calc + ".TestSkips": skipped, calc + ".TestCases": failed,
		calc + ".TestCases/one_and_one": passed, calc + ".TestCases/fails": failed,
		calc + "/broken": broken, calc + "/leaves.TestIt": failed,
	}, "make test")
	expectDetails(t, report, calc+".TestCases/fails", "*_test.go", `got "<1>"`)
	expectDetails(t, report, calc+"/broken", "broken/*_test.go", "undefined: missing")
	for _, text := range []string{`got "<1>" & \n`, "undefined: missing", "FAIL\t" + calc} {
		if !strings.Contains(report.Log, text) || regexp.MustCompile(`quiet|"Action"|=== RUN`).MatchString(report.Log) {
			t.Errorf("want a log like go test's own, with %q:\n%s", text, report.Log)
		}
	}

	p.expect(outcomes{calc + "/broken": broken}, "make test", "broken/broken_test.go")
	if report := p.expect(outcomes{calc + ".TestPasses": passed}, "go test -vet=off -v -run Passes . | grep -e '--- PASS: TestPasses'"); report.Exit.Code != 0 {
		t.Errorf("a wrapper cannot read the verbose output:\n%s", report.Log)
	}
}

func TestCargo(t *testing.T) {
	t.Parallel()
	sysroot, err := exec.Command("rustc", "--print", "sysroot").Output()
	if err != nil {
		unavailable(t, "rustc")
	}
	p := newProject(t, files{
		"Cargo.toml": "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs": "/// ```\n/// calc::one();\n/// ```\npub fn one() -> i32 { 1 }\n" + `
#[cfg(test)]
mod tests {
    #[test] fn fails() { println!("test forged ... ok"); assert_eq!(super::one(), 2); }
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] #[ignore = "no database"] fn skips() {}
}
`,
		"tests/outside.rs": `#[test] fn passes() { std::io::Write::write_all(&mut std::io::stdout(), b"noise").unwrap() }`,
	}, installedAt(strings.TrimSpace(string(sysroot))))

	const lib = "calc (src/lib.rs) tests::"
	report := p.expect(outcomes{
		lib + "fails": failed, lib + "panics": passed, lib + "skips": skipped,
		"outside (tests/outside.rs) passes": passed, "calc (doc) src/lib.rs one #1": passed,
	}, "cargo test -q --offline -- --test-threads=1")
	expectDetails(t, report, lib+"fails", "", "left: 1")
	expectDetails(t, report, lib+"skips", "", "no database")

	report = p.expect(outcomes{"cargo build": broken}, "echo 'fn f() { missing() }' >>src/lib.rs; cargo test --offline")
	expectDetails(t, report, "cargo build", "", "cannot find function")
	if !report.Tests[0].Stops(report.Tests[0]) {
		t.Errorf("a failed build must stop every test: %+v", report.Tests[0])
	}
}
