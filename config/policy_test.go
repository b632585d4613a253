package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

func tree(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func policyOf(t *testing.T, files map[string]string) config.Policy {
	t.Helper()
	policy, err := config.LoadPolicy(tree(files))
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func configured(t *testing.T, yaml string) config.Policy {
	t.Helper()
	return policyOf(t, map[string]string{".ai/config.yaml": yaml})
}

// asSaved returns text in the forms that editors save it in.
func asSaved(t *testing.T, text string) map[string]string {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{"clean": text, "CRLF": crlf, "CR": strings.ReplaceAll(text, "\n", "\r"), "BOM": "\uFEFF" + text, "UTF-16": utf16, "no last newline": strings.TrimSpace(text)}
}

func TestEveryKeyIsReadHoweverTheFileWasSaved(t *testing.T) {
	const yaml = `test_command: &test npm test # détecté
setup_command: |
  npm ci
  npm run build
service_command: ./start-db
check_commands: [npm run lint, *test]
test_timeout: 1h30m
test_paths: ["**/*.test.ts"]
protected_paths: [/migrations/]
instruction_files: [./docs/style.md]
rules_glob: rules/**/*.md
provider: OpenAI
image: node:24
allow_hosts: ["*.Example.com"]
max_iterations: "5"
pull_request: {draft: yes, labels: [bot, 7], trailer: Requested-by}
autofix:
  reviews: false
  ci: off
  conflicts: No
  bots: ["reviewer[bot]"]
  max_turns: 0
`
	want := config.Policy{
		TestCommand: "npm test", SetupCommand: "npm ci\nnpm run build", ServiceCommand: "./start-db",
		CheckCommands: []string{"npm run lint", "npm test"}, TestTimeout: 90 * time.Minute, TestPaths: []string{"**/*.test.ts"},
		ProtectedPaths:   []string{"migrations/**", ".github/workflows/**", ".ai/**"},
		InstructionFiles: []string{"docs/style.md"}, RulesGlob: "rules/**/*.md",
		Provider: "openai", Image: "node:24", AllowHosts: []string{"*.example.com"}, MaxIterations: 5,
		PullRequest: config.PullRequest{Draft: true, Labels: []string{"bot", "7"}, Trailer: "Requested-by"},
		Autofix:     config.Autofix{Bots: []string{"reviewer[bot]"}},
		Guidance:    config.DefaultPolicy().Guidance,
	}
	for form, text := range asSaved(t, yaml) {
		if diff := cmp.Diff(want, configured(t, text)); diff != "" {
			t.Errorf("%s: %s", form, diff)
		}
	}
}

func TestFilesThatSayNothingGiveTheDefaults(t *testing.T) {
	for _, yaml := range []string{"", "\uFEFF", "\r\n", "# to do\n", "---\n", "{}", "test_timeout:\nautofix: ~\ninstruction_files: null\nprovider: ''\n---\n"} {
		if diff := cmp.Diff(config.DefaultPolicy(), configured(t, yaml)); diff != "" {
			t.Errorf("%q: %s", yaml, diff)
		}
	}
}

func TestShortForms(t *testing.T) {
	p := policyOf(t, map[string]string{".ai/config.yml": "check_commands:\u00A0lint\u00A0a, b\ninstruction_files: []\npull_request: {trailer: false}\nautofix: {ci: false}"})
	if diff := cmp.Diff([]string{"lint a, b"}, p.CheckCommands); diff != "" {
		t.Error(diff)
	}
	if p.InstructionFiles != nil || p.PullRequest.Trailer != "" || p.Autofix.CI || !p.Autofix.Reviews || p.Autofix.MaxTurns != 10 {
		t.Errorf("policy = %+v", p)
	}
}

func TestBrokenConfigNamesFileLineAndRemedy(t *testing.T) {
	for yaml, want := range map[string]string{
		"image: a\ntest_command: a: b":        "line 2: this is not valid YAML",
		"autofix:\n\tci: true":                "line 2: this is not valid YAML",
		"image: a\n\ntest_command: [a\n":      "line 3: this is not valid YAML",
		"image: a\ntest_paths:\n  - *.go\n":   "line 3: this is not valid YAML",
		"image: a\ntest_command: \"a\nb: c\n": "line 2: this is not valid YAML",
		"npm test":                            "line 1: this is not a list of settings",
		"image: a\nimage: b":                  "line 2: `image` is set twice",
		"image: a\n---\nprovider: mock":       "line 3: a second YAML document",
		"\ntest_timeout: 30":                  "line 2: `test_timeout` must be a time with its unit",
		"test_timeout: 0s":                    "must be longer than 0",
		"max_iterations: 0":                   "must be a whole number of 1 or more",
		"test_command: [a, b]":                "`test_command` must be a single value",
		"test_command: ! grep -r TODO":        "`test_command` needs quotes",
		"check_commands:\n- a\n- echo a: b":   "whose item 2 must be a single value",
		"autofix: false":                      "`autofix` must hold keys of its own",
		"autofix:\n  ci: maybe":               "line 2: `autofix.ci` must be true or false",
		"provider: antropic":                  "must be one of anthropic, openai, openrouter, mock",
		"protected_paths: ['a/[b']":           "must be a glob",
		"instruction_files: [../secrets]":     "must be a path inside the repository",
		"allow_hosts: [https://example.com/]": "must be a host with no scheme",
		"pull_request: {trailer: \"a\\nb\"}":  "must be one word",
		strings.Repeat("#", 300_000):          "is larger than 256 KB",
	} {
		_, err := config.LoadPolicy(tree(map[string]string{".ai/config.yaml": yaml}))
		problem, ok := errors.AsType[*task.Problem](err)
		if !ok || !strings.HasPrefix(problem.Reason, "`.ai/config.yaml`") || !strings.Contains(problem.Reason, want) || problem.Remedy == "" {
			t.Errorf("%.60q: got %v, want %q", yaml, err, want)
		}
	}
}

func TestUnknownKeysWarnAndSuggest(t *testing.T) {
	p := configured(t, "test-comand: a\nautofix:\n  review: false\n  colour: red\nimage: b")
	want := []string{
		"`.ai/config.yaml`, line 1: `test-comand` is not a known key, and is ignored. Did you mean `test_command`?",
		"`.ai/config.yaml`, line 3: `autofix.review` is not a known key, and is ignored. Did you mean `autofix.reviews`?",
		"`.ai/config.yaml`, line 4: `autofix.colour` is not a known key, and is ignored. The keys here are bots, ci, conflicts, max_turns, reviews.",
	}
	if diff := cmp.Diff(want, p.Warnings); diff != "" || p.Image != "b" {
		t.Errorf("image %q: %s", p.Image, diff)
	}
}

func TestAMisnamedConfigWarns(t *testing.T) {
	for _, name := range []string{".ai/config.yaml.txt", ".ai/Config.yaml", ".ai/config.json"} {
		want := []string{"`" + name + "` is not read. Did you mean `.ai/config.yaml`?"}
		if diff := cmp.Diff(want, policyOf(t, map[string]string{name: "image: a", ".ai/configure.md": "x"}).Warnings); diff != "" {
			t.Error(diff)
		}
	}
}

func TestProtected(t *testing.T) {
	p := configured(t, `protected_paths: [vendor, "**/*.lock"]`)
	for path, want := range map[string]bool{
		".github/workflows/ci.yml": true, ".ai/config.yaml": true, ".AI/rules/a.md": true, ".ai": true, "vendor/a/b.go": true, "a/b.lock": true,
		".github/CODEOWNERS": false, ".aim/a": false, "vendored.go": false,
	} {
		if p.Protected(path) != want {
			t.Errorf("Protected(%q) = %v", path, !want)
		}
	}
	if !(config.Policy{}).Protected(".ai/config.yaml") {
		t.Error("an empty policy leaves the configuration open")
	}
}

func TestGuidance(t *testing.T) {
	g := policyOf(t, map[string]string{
		"README.md": "\uFEFFRead me\r\nnow\r\n", "CONTRIBUTING.md": " \n", ".ai/rules/b.md": "B", ".ai/rules/a.md": "A", ".ai/rules/c.txt": "C",
		".ai/workflows/Fix-Bug.md": "\r\n# Our way\r\nSteps", ".ai/workflows/docs.md": "Write docs",
		".ai/prompts/planner.md": "Plan", ".ai/prompts/coder.md": "Code", ".ai/rubric.md": "# Rubric\n- One\n- Two",
	}).Guidance

	var names []string
	for _, w := range g.Workflows {
		names = append(names, w.Name)
		if w.Description == "" || w.BuiltIn != (w.Name == "add-feature" || w.Name == "work-issue") {
			t.Errorf("workflow %+v", w)
		}
	}
	if got, _ := g.Workflow("fix-bug"); got.Description != "Our way" || got.Text != "# Our way\nSteps" || strings.Join(names, " ") != "Fix-Bug add-feature docs work-issue" {
		t.Errorf("fix-bug is %+v, among %q", got, names)
	}
	if _, ok := g.Workflow("none"); ok {
		t.Error("found a workflow that does not exist")
	}
	want := config.Guidance{
		Instructions: []config.Document{{Path: "README.md", Text: "Read me\nnow"}, {Path: ".ai/rules/a.md", Text: "A"}, {Path: ".ai/rules/b.md", Text: "B"}},
		Workflows:    g.Workflows, Planner: "Plan", Coder: "Code", Rubric: []string{"One", "Two"},
	}
	if diff := cmp.Diff(want, g); diff != "" {
		t.Error(diff)
	}
}

func TestLinkedInstructionsAreReadOnceAndNeverFromOutside(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "CLAUDE.md"), "Rules")
	write(t, filepath.Join(dir, ".ai"), "A file where the directory would be")
	outside := write(t, filepath.Join(t.TempDir(), "outside"), "Private")
	if err := errors.Join(os.Symlink("CLAUDE.md", filepath.Join(dir, "AGENTS.md")), os.Symlink(outside, filepath.Join(dir, "README.md"))); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()

	p, err := config.LoadPolicy(root.FS())
	if diff := cmp.Diff([]config.Document{{Path: "AGENTS.md", Text: "Rules"}}, p.Guidance.Instructions); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if len(p.Warnings) != 1 || !strings.HasPrefix(p.Warnings[0], "`README.md` cannot be read") {
		t.Errorf("warnings = %q", p.Warnings)
	}
}

func TestProseThatIsNotUsedWarns(t *testing.T) {
	p := policyOf(t, map[string]string{"AGENTS.md": strings.Repeat("é", 200_000), ".ai/rubric.md": "Be good."})
	want := []string{"`AGENTS.md` is read only up to 256 KB.", "`.ai/rubric.md` adds no criteria: start each one's line with \"- \"."}
	if diff := cmp.Diff(want, p.Warnings); diff != "" || len(p.Guidance.Instructions[0].Text) != 256<<10 {
		t.Errorf("read %d bytes: %s", len(p.Guidance.Instructions[0].Text), diff)
	}
}

func TestPullRequestTemplateIsFoundWhereGitHubLooks(t *testing.T) {
	for _, name := range []string{".github/pull_request_template.md", "PULL_REQUEST_TEMPLATE.md", "docs/Pull_Request_Template.txt", ".github/PULL_REQUEST_TEMPLATE"} {
		files := map[string]string{name: "## Checklist\r\n", "docs/PULL_REQUEST_TEMPLATE/one.md": "No", "docs/pull_request_template.md": "Later"}
		if got := policyOf(t, files).Guidance.PullRequestTemplate; got != "## Checklist" {
			t.Errorf("%s: template = %q", name, got)
		}
	}
}
