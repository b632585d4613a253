package testreport_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/sandbox"
)

const describedCases = `const assert = require('assert');
describe('sums', () => {
  it('passes', () => assert.doesNotMatch(process.argv.join(), /agentfix/));
  it('fails', () => assert.strictEqual(1, 2, 'one is not two'));
  describe('later', () => { it.skip('skips', () => {}); });
});
`

// toolchain mounts the installation that holds a program of the host, unless the sandbox has it anyway.
func toolchain(t *testing.T, program string) sandbox.Spec {
	t.Helper()
	found, err := exec.LookPath(program)
	if err != nil {
		unavailable(t, program)
	}
	if found, err = filepath.EvalSymlinks(found); err != nil {
		t.Fatal(err)
	}
	return installedAt(filepath.Dir(filepath.Dir(found)))
}

func installedAt(root string) sandbox.Spec {
	spec := sandbox.Spec{Env: []string{"PATH=" + root + "/bin:/opt/node_modules/.bin:" + sandbox.SystemPath}}
	if root != "/usr" {
		spec.Mounts = []sandbox.Mount{{Source: root, Target: root}}
	}
	return spec
}

func TestJavaScriptRunners(t *testing.T) {
	t.Parallel()
	for runner, tc := range map[string]struct{ script, imports string }{
		"jest":      {script: "NODE_OPTIONS=--no-warnings jest --runInBand"},
		"vitest":    {script: "vitest run --globals"},
		"node:test": {script: "node --test", imports: "const { describe, it } = require('node:test');\n"},
	} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			spec := toolchain(t, "node")
			spec.Mounts = append(spec.Mounts, runners(t, "node_modules"))
			p := newProject(t, files{
				"package.json":       `{"scripts": {"test": "` + tc.script + `"}}`,
				"sums.test.js":       tc.imports + describedCases,
				"broken.test.js":     "require('./missing');\n",
				"[id]/other.test.js": tc.imports + "it('passes', () => {});\n",
			}, spec)

			report := p.expect(outcomes{
				"sums.test.js > sums > passes": passed, "sums.test.js > sums > fails": failed,
				"sums.test.js > sums > later > skips": skipped, "broken.test.js": broken, "[id]/other.test.js > passes": passed,
			}, "npm test")
			expectDetails(t, report, "sums.test.js > sums > fails", "sums.test.js", "one is not two")
			expectDetails(t, report, "broken.test.js", "broken.test.js", "missing")
			if report.Exit.Code != 1 || !strings.Contains(report.Log, "one is not two") || strings.Contains(report.Log, `"outcome"`) {
				t.Errorf("exit status %d with the log\n%s", report.Exit.Code, report.Log)
			}
			if runner != "node:test" {
				p.expect(outcomes{"[id]/other.test.js > passes": passed}, "npm test", "[id]/other.test.js")
			}
		})
	}
}

func TestMocha(t *testing.T) {
	t.Parallel()
	spec := toolchain(t, "node")
	spec.Mounts = append(spec.Mounts, runners(t, "node_modules"))
	p := newProject(t, files{"test/sums.js": describedCases}, spec)
	want := outcomes{"test/sums.js > sums > passes": passed, "test/sums.js > sums > fails": failed, "test/sums.js > sums > later > skips": skipped}
	p.expect(want, "mocha")
	p.expect(want, "mocha --no-warnings") // A flag for Node makes Mocha start itself again.
}

func TestNodeTestOutsideItsRunner(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"direct.mjs": `import test from 'node:test';
import assert from 'node:assert';
import { spawnSync } from 'node:child_process';
test('outer', async (t) => {
  await t.test('starts a runner', () => assert.equal(spawnSync('node', ['--test', 'plain.js']).status, 1));
});
`,
		"plain.js":             "process.exit(1);\n",
		"fine.js":              "",
		"node_modules/tool.js": "require('node:test').run({ files: ['direct.mjs'] }).resume();\n",
	}, toolchain(t, "node"))
	p.expect(outcomes{"direct.mjs > outer": passed, "direct.mjs > outer > starts a runner": passed}, "node direct.mjs")
	p.expect(outcomes{"direct.mjs > outer": passed, "direct.mjs > outer > starts a runner": passed}, "node node_modules/tool.js")
	report := p.expect(outcomes{"plain.js": broken, "fine.js": passed}, "node --test --test-reporter=tap plain.js fine.js")
	if !strings.Contains(report.Log, "TAP version") {
		t.Errorf("the reporter that was asked for is gone:\n%s", report.Log)
	}
}
