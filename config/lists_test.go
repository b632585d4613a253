package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/config"
)

func TestChecksTypedAsOneValueAreTheListThatWasMeant(t *testing.T) {
	both := []string{"npm run lint", "npm run types"}
	for typed, want := range map[string][]string{
		"npm run lint, npm run types":                 both,
		"npm run lint,npm run types,":                 both,
		"npm run lint , npm run types":                both,
		"\n  - npm run lint, npm run types":           both,
		"\n  npm run lint\n  npm run types":           both,
		"|\n  npm run lint\n  npm run types":          both,
		"|\n  - npm run lint\n  - npm run types":      both,
		`"[npm run lint, npm run types]"`:             both,
		"“npm run lint”, “npm run types”":             both,
		"ruff check --select E,W ., mypy ., ./own.sh": {"ruff check --select E,W .", "mypy .", "./own.sh"},
		"lint, types":                          {"lint", "types"},
		"own a, own b":                         {"own a", "own b"},
		"cd web && npm run lint, go vet ./...": {"cd web && npm run lint", "go vet ./..."},
	} {
		if diff := cmp.Diff(want, configured(t, "check_commands: "+typed).CheckCommands); diff != "" {
			t.Errorf("%s (-want +got):\n%s", typed, diff)
		}
	}
}

func TestACheckWithACommaOfItsOwnStaysWhole(t *testing.T) {
	for _, command := range []string{
		"flake8 --select E1,W2", "tox -e ruff,mypy", `python3 -c "import a, go"`, "eslint src/{a,b} --ext .js, .ts", "cut -d, -f1 list",
		"echo hello, make sure", `grep a\, make`, "grep -q hello, README.md", "cut -d , list", "[ -f a,b ]",
		"cd web\nnpm run lint", "npm run lint \\\n  --quiet", "npm run lint &&\nnpm run types",
	} {
		got := configured(t, "check_commands: |\n  "+strings.ReplaceAll(command, "\n", "\n  ")).CheckCommands
		if len(got) != 1 || got[0] != command {
			t.Errorf("%q became %q", command, got)
		}
	}
	if got := configured(t, "check_commands: eslint\n  src").CheckCommands; !cmp.Equal(got, []string{"eslint src"}) {
		t.Errorf("a wrapped command became %q", got)
	}
}

func TestProtectedPathsApplyHoweverTheyAreTyped(t *testing.T) {
	for _, typed := range []string{
		"migrations/**, db/**", "migrations/**,db/**", "migrations/** db/**", "migrations/; db/", "migrations db", "migrations/**|db/**",
		`["migrations/**, db/**"]`, `"[migrations/**, db/**]"`, `"{migrations, db}/**"`, `"{migrations,db}/**"`, `[migrations\**, db\*.sql]`,
		"[“migrations/**”, ‘db/**’]", "\n  migrations/**\n  db/**", "|\n  migrations/**\n  # the schema\n  db/**", "|\n  - migrations/**\n  - db/**",
		"\n  -migrations/**\n  -db/**",
	} {
		policy := policyOf(t, map[string]string{".ai/config.yaml": "protected_paths: " + typed, "migrations/1.sql": "", "db/a.sql": ""})
		if !policy.Protected("migrations/1.sql") || !policy.Protected("db/a.sql") || policy.Protected("app.py") {
			t.Errorf("%s became %q", typed, policy.ProtectedPaths)
		}
	}
}

func TestAPathThatLooksLikeAListOrAGlobIsStillProtected(t *testing.T) {
	for typed, file := range map[string]string{
		"My Docs/**": "My Docs/a", "v1.0 notes/**": "v1.0 notes/a", "a, b.txt": "a, b.txt", "pages/[id]/**": "pages/[id]/a", `pages/\[id\]/a`: "pages/[id]/a",
		"v[0-9]/**": "v1/a", "docs/**/Old Notes/*": "docs/a/Old Notes/b",
	} {
		policy := policyOf(t, map[string]string{".ai/config.yaml": "protected_paths: " + typed, file: ""})
		if !policy.Protected(file) || len(policy.ProtectedPaths) != len(config.DefaultPolicy().ProtectedPaths)+1 {
			t.Errorf("%s became %q", typed, policy.ProtectedPaths)
		}
	}
}

func TestEveryOtherListTakesCommas(t *testing.T) {
	policy := configured(t, `test_paths: qa/**, **/*.{it,e2e}.ts
instruction_files: A.md, B.md
allow_hosts: a.example, b.example
pull_request:
  labels: bot, needs review
autofix:
  bots: a[bot], b[bot]`)
	got := [][]string{policy.TestPaths, policy.InstructionFiles, policy.AllowHosts, policy.PullRequest.Labels, policy.Autofix.Bots}
	want := [][]string{{"qa/**", "**/*.{it,e2e}.ts"}, {"A.md", "B.md"}, {"a.example", "b.example"}, {"bot", "needs review"}, {"a[bot]", "b[bot]"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := configured(t, `pull_request: {labels: ["a, b"]}`).PullRequest.Labels; len(got) != 1 {
		t.Errorf("a label in a list became %q", got)
	}
}

func TestAnAmbiguousCheckOrProtectedPathIsRefusedWithItsLine(t *testing.T) {
	for _, typed := range []string{
		"check_commands: npm run lint, ownlint src", "check_commands: [flake8 --select E1,W2]",
		`protected_paths: ["db/**", "!db/seed.sql"]`, "protected_paths: ^db/.*",
	} {
		_, err := config.LoadPolicy(tree(map[string]string{".ai/config.yaml": "max_iterations: 2\n" + typed}))
		if err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%s: got %v, want a refusal of line 2", typed, err)
		}
	}
}

func TestMisspeltKeysForChecksAndProtectedPathsStillApply(t *testing.T) {
	policy := configured(t, "protected-paths: db/**\ncheck_command: make lint")
	if !policy.Protected("db/a") || len(policy.CheckCommands) != 1 || len(policy.Warnings) != 2 {
		t.Errorf("got %q and %q, with the warnings %q", policy.ProtectedPaths, policy.CheckCommands, policy.Warnings)
	}
}

func TestASecondConfigFileIsNamed(t *testing.T) {
	policy := policyOf(t, map[string]string{".ai/config.yaml": "", ".ai/config.yml": "protected_paths: db/**"})
	if !strings.Contains(strings.Join(policy.Warnings, ""), "`.ai/config.yml` is not read") {
		t.Errorf("the warnings are %q", policy.Warnings)
	}
}
