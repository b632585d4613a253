package ci_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ci"
	"github.com/agentfix/agentfix/internal/ecosystem"
)

type files = map[string]string

const workflowFile = ".github/workflows/ci.yml"

// workflow has one job, with these keys.
func workflow(job string) string {
	return "on: [push, pull_request]\njobs:\n  test:\n    runs-on: ${{ matrix.os || 'ubuntu-latest' }}\n" + strings.ReplaceAll(job, "\n", "\n    ")[1:] + "\n"
}

// describe gives all that is read from the files, a part to a line.
func describe(content files) string {
	fsys := fstest.MapFS{}
	for name, text := range content {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	tree, _ := ecosystem.ReadTree(fsys)
	declared := ci.Read(tree)
	plan, err := ecosystem.PlanFor(tree, config.DefaultPolicy(), declared.Recipes)
	var out strings.Builder
	for _, t := range declared.Toolchains {
		fmt.Fprintf(&out, "toolchain %s@%s %v\n", t.Name, t.Version, t.Fallbacks)
	}
	for _, s := range declared.Services {
		fmt.Fprintf(&out, "service %s@%s %s:%s@%s:%d/%s\n", s.Name, s.Version, s.User, s.Password, s.Host, s.Port, s.Database)
	}
	for _, recipe := range declared.Recipes {
		fmt.Fprintf(&out, "background %s\n", recipe.Service.Render(".", "\n"))
	}
	fmt.Fprintf(&out, "env %v\nsetup %s\nwarm %s\ntests %s\nnotes %v %v\n", declared.Env, plan.Setup, plan.Warm, plan.TestCommand(nil), declared.Notes, err)
	for name := range content {
		if plan.IsHarness(name) {
			fmt.Fprintln(&out, "harness", name)
		}
	}
	return out.String()
}

const nodePackage = `{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}`

func TestRead(t *testing.T) {
	for name, c := range map[string]struct {
		files       files
		has, hasNot []string
	}{
		"the newest plain Linux entry of a matrix": {
			files: files{workflowFile: workflow(`
strategy:
  matrix:
    os: [windows-latest, ubuntu-latest]
    python: ["3.9", "3.10", "3.13", "3.14t", pypy3.11]
    exclude: [{os: ubuntu-latest, python: "3.13"}]
    include: [{os: macos-latest, python: "3.14"}, {python: "3.10", flag: -x}, {os: ubuntu-latest, python: "3.15", experimental: true}]
steps:
- {uses: actions/setup-python@v5, with: {python-version: "${{ matrix.python }}"}}
- {run: choco install x, if: runner.os == 'Windows'}
- run: pip install --user ".[test]" && coverage run -m pytest ${{ matrix.flag }} --cov=src`)},
			has:    []string{"toolchain python@3.10 [3.9", `pip install -e ".[test]"`, "tests python3 -m pytest -x\n"},
			hasNot: []string{"choco"},
		},
		"install, build and test, without linters or what follows": {
			files: files{"package.json": nodePackage, "pnpm-lock.yaml": "", workflowFile: workflow(`
steps:
- {uses: actions/setup-node@v4, with: {node-version-file: .node}}
- run: |
    sudo apt-get update && sudo apt-get install -y libvips-dev
    corepack enable
    pnpm install --frozen-lockfile
    pnpm lint
    pnpm build
- run: ./stub-server &
- run: xvfb-run -a pnpm test
- run: ./report`), ".node": "v22.3.0\n"},
			has:    []string{"toolchain node@22", "toolchain libvips-dev", "fi\npnpm build\nwarm", "background ./stub-server &", "tests pnpm test\n"},
			hasNot: []string{"lint", "report", "apt", "corepack"},
		},
		"nothing that publishes or needs a secret": {
			files: files{workflowFile: workflow(`
env: {KEY: "${{ secrets.KEY }}", PLAIN: "${{ secrets.NONE || 'x' }}"}
steps:
- run: ./kept
- {name: Deploy a preview, run: ./marker1}
- run: npm publish --marker2
- run: ./scripts/deploy.sh marker3
- run: ./marker4 ${{ secrets.TOKEN }}
- {run: ./marker5, env: {T: "${{ secrets.TOKEN }}"}}
- run: ./marker6 "$KEY"
- run: mvn -Dmarker7 test deploy
- run: make test release MARKER=marker8
- run: ID=$(./deploy.sh marker10)
- run: echo "URL=$(./deploy.sh marker11)" >> $GITHUB_ENV
- run: until ./marker12; do sleep 1; done
- run: ./marker9 ${{ github.token }}
- {run: pytest tests/deploy, env: {GH: "${{ github.token }}"}}`)},
			has:    []string{"./kept", "env [PLAIN=x]", "tests pytest tests/deploy\n"},
			hasNot: []string{"marker", "GH="},
		},
		"services, variables, directories and a local action": {
			files: files{
				"api/go.mod": "module api\n", "api/a.go": "", "web/package.json": nodePackage,
				".github/actions/prepare/action.yml": "inputs: {db: {default: app}}\nruns:\n  steps:\n  - {shell: bash, run: 'psql ${{ inputs.db }} -f ${{ github.action_path }}/s.sql'}\n",
				workflowFile: workflow(`
defaults: {run: {working-directory: api}}
services:
  db: {image: "postgres:16-alpine", ports: ["5433:5432"], env: {POSTGRES_USER: u, POSTGRES_PASSWORD: p, POSTGRES_DB: app}}
  search: {image: elasticsearch}
steps:
- uses: ./.github/actions/prepare
- uses: someone/redis-github-action@1
- run: echo "MODE=fast" >> $GITHUB_ENV
- {run: go test -race -coverprofile=c.out ./... | tee log, env: {URL: "a b"}}`),
			},
			has: []string{
				"service postgres@16 u:p@db:5433/app", "service redis", "env [MODE=fast]", "cd ./..\npsql app -f /workspace/.github/actions/prepare/s.sql", "`elasticsearch`",
				"(cd ./api && export URL='a b' && go test -count=1 -race ./...)", "(cd ./web && npm test)", "go test -exec=true -count=1 -race",
			},
		},
		"the plain job among several, behind a reusable workflow": {
			files: files{
				".github/workflows/a.yml":       "on: push\njobs:\n  e2e: {steps: [{run: pytest e2e}]}\n  unit: {uses: ./.github/workflows/shared.yml, with: {dir: fast}}\n",
				".github/workflows/shared.yml":  "on: {workflow_call: {inputs: {dir: {}}}}\njobs:\n  run: {steps: [{run: 'pytest ${{ inputs.dir }}'}]}\n",
				".github/workflows/release.yml": "on: {push: {tags: [v*]}}\njobs:\n  test: {steps: [{run: pytest tagged}]}\n",
			},
			has: []string{"tests pytest fast\n"},
		},
		"a compiled build goes with the tests": {
			files: files{"a.c": "", workflowFile: workflow("\nsteps:\n- run: mkdir b && cd b && cmake .. && make -j4 && ctest")},
			has:   []string{"mkdir b\nwarm", "tests cd b && cmake .. && make -j4 && ctest\n"},
		},
		"a comparison after a script of tests": {
			files: files{workflowFile: workflow("\nsteps:\n- run: git diff --exit-code\n- run: |\n    ./unittest.sh\n    git diff --exit-code")},
			has:   []string{"setup \n", "tests ./unittest.sh && git diff --exit-code\n"},
		},
		"jobs that ship, and an input that is left out": {
			files: files{workflowFile: "on: {push: , workflow_call: {inputs: {a: {}}}}\njobs:\n" +
				"  test: {environment: production, steps: [{run: ./ship}, {run: pytest}]}\n" +
				"  tests: {if: \"github.ref == 'refs/heads/main'\", steps: [{run: ./ship}, {run: pytest}]}\n" +
				"  other: {steps: [{run: 'echo ${{ toJSON(inputs) }}'}, {run: make check}]}\n"},
			has: []string{"tests make check\n"}, hasNot: []string{"ship"},
		},
		"the scripts behind a working directory's Makefile": {
			files: files{"app/Makefile": "test:\n\t./suite.sh\n", "app/suite.sh": "", workflowFile: workflow("\nsteps:\n- {run: make test, working-directory: app}")},
			has:   []string{"harness app/suite.sh"},
		},
		"compose, as CI starts it": {
			files: files{
				".env":        "PASS=dot\n",
				"compose.yml": "services:\n  db: {image: mariadb:11, environment: ['MARIADB_PASSWORD=${PASS?unset}', 'MARIADB_USER=${WHO:-me}']}\n  cache: {image: redis}\n",
				workflowFile:  workflow("\nsteps:\n- run: docker compose up -d db\n- run: make test"),
			},
			has: []string{"service mariadb@11 me:dot@db:0/"}, hasNot: []string{"redis", "docker"},
		},
		"tox": {
			files: files{"setup.py": "", "tox.ini": "[tox]\nenvlist = py{311,312}-dj{4,5}, lint\n[base]\ndeps = six\n[testenv]\nextras = test\nsetenv =\n  A = {toxinidir}/a\n" +
				"deps =\n  {[base]deps}\n  dj4: django<5\n  dj{5,6}: django>=5  # new\n  -rmore.txt\ncommands =\n  coverage run -m pytest {posargs:tests}\n  coverage report\n"},
			has: []string{"pip install six 'django>=5' -rmore.txt\npip install -e '.[test]'", "tests export A=/workspace/a && python3 -m pytest tests\n"},
		},
		"tox in pyproject.toml, for an environment that runs no test": {
			files: files{
				"pyproject.toml": "[tool.tox.env_run_base]\ndeps = ['pytest']\ncommands = [['pytest', '-k', 'a b', {replace = 'posargs'}]]\n[tool.tox.env.style]\ncommands = [['ruff']]\n",
				workflowFile:     workflow("\nsteps:\n- run: uvx tox -e style"),
			},
			has: []string{"tests pytest -k 'a b'\n"}, hasNot: []string{"ruff"},
		},
		"nox": {
			files: files{"noxfile.py": "def lint(session):\n    session.run('ruff')\n\ndef tests(session: nox.Session) -> None:\n    session.install('-e', '.', 'mock')\n    session.run('pytest', *session.posargs, env={'A': 'b'})\n"},
			has:   []string{"pip install -e . mock", "tests pytest\n"},
		},
		"nox with a computed list": {
			files: files{"noxfile.py": "def tests(session):\n    session.install(*groups(PROJECT, 'test'))\n    session.run('pytest')\n"},
			has:   []string{"tests pytest\n"}, hasNot: []string{"install test"},
		},
		"setup for coding agents, with detected tests": {
			files: files{"package.json": nodePackage, ".github/workflows/copilot-setup-steps.yml": "on: workflow_dispatch\njobs:\n  copilot-setup-steps: {steps: [{run: npm ci}, {run: ./generate}]}\n"},
			has:   []string{"fi\n./generate\n", "tests npm test\n"},
		},
		"development files": {
			files: files{
				"mise.toml": "[tools]\nnode = {version = '20.1.0'}\nterraform = '1'\n[env]\nTZ = 'UTC'\n", ".tool-versions": "golang 1.22.3\njava temurin-11.0.2+9\n",
				".devcontainer/devcontainer.json": "\ufeff{\r\n\t// A comment\r\n\t\"image\": \"mcr.microsoft.com/devcontainers/python:1-3.12-bookworm\", \"dockerComposeFile\": \"c.yml\", \"containerEnv\": {\"A\": \"b\",},}",
				".devcontainer/c.yml":             "services: {cache: {image: 'redis:7'}}",
			},
			has:    []string{"node@20 ", "go@1.22 ", "java@11 ", "python@3.12 ", "service redis@7 :@cache", "env [TZ=UTC A=b]"},
			hasNot: []string{"terraform"},
		},
		"a broken workflow is a note": {
			files: files{".github/workflows/a.yml": "jobs: [", workflowFile: strings.ReplaceAll(workflow("\nsteps:\n- run: make check"), "\n", "\r\n")},
			has:   []string{"`.github/workflows/a.yml` could not be read", "tests make check\n"},
		},
		"an action that calls itself": {
			files: files{"a/action.yml": "runs: {steps: [{uses: ./a}, {uses: ./a}, {uses: ./a}]}", workflowFile: workflow("\nsteps:\n- uses: ./a\n- run: make test")},
			has:   []string{"tests make test\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := describe(c.files)
			for _, text := range c.has {
				if !strings.Contains(got, text) {
					t.Errorf("%q is missing from:\n%s", text, got)
				}
			}
			for _, text := range c.hasNot {
				if strings.Contains(got, text) {
					t.Errorf("%q is in:\n%s", text, got)
				}
			}
		})
	}
}

// Whatever shape a workflow has, reading it does not crash, and no placeholder for a secret comes out.
func TestAnyWorkflowCanBeRead(t *testing.T) {
	keys := strings.Fields("steps run uses with env if strategy matrix include exclude services image ports container defaults working-directory shell python-version")
	texts := []string{"~", "''", "[]", "true", "3.10", "pytest", "./", "docker run", "'a && (b'", "actions/setup-python@v5", "redis", "'${{ secrets.A }}'", "'pytest ${{ secrets.A }}'",
		"'${{ fromJSON(matrix.x) }}'", "'${{ format() }}'", "'${{ ( }}'", "tox", "'echo A=${{ secrets.A }} >> $GITHUB_ENV'"}
	var node func(t *rapid.T, depth int) string
	node = func(t *rapid.T, depth int) string {
		kind := rapid.IntRange(0, min(depth, 3)).Draw(t, "kind")
		if kind == 0 {
			return rapid.SampledFrom(texts).Draw(t, "text")
		}
		var parts []string
		for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom(keys), 1, 4, rapid.ID).Draw(t, "keys") {
			parts = append(parts, key+": "+node(t, depth-1))
		}
		if kind == 1 {
			return "[" + node(t, depth-1) + ", {" + strings.Join(parts, ", ") + "}]"
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		job := fmt.Sprintf("\nstrategy: {matrix: %s}\nenv: %s\nservices: %s\nsteps: [%s, %s, {run: pytest}]", node(t, 2), node(t, 2), node(t, 2), node(t, 2), node(t, 2))
		if got := describe(files{workflowFile: workflow(job)}); strings.Contains(got, "__secret__") {
			t.Fatal(got)
		}
	})
}
