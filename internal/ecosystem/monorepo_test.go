package ecosystem

import (
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/lang"
)

var enteredDir = regexp.MustCompile(`cd \./(\S+) &&`)

func TestMonorepoRunsAffectedProjects(t *testing.T) {
	mixed := files{
		"lib/go.mod": "module example.com/lib\n", "lib/lib.go": "",
		"api/go.mod": "module example.com/api\nrequire example.com/lib v0.0.0\nreplace example.com/lib => ../lib\n", "api/api.go": "",
		"cli/go.mod": "module example.com/cli\nrequire example.com/api v0.0.0\n", "cli/main.go": "",
		"web/package.json": jestPackage, "jobs/pyproject.toml": "[project]\nname = 'jobs'\n", "jobs/test_jobs.py": pytestFile,
	}
	workspace := files{
		"package.json":                `{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}`,
		"packages/types/package.json": `{"name": "@x/types"}`,
		"packages/core/package.json":  `{"name": "@x/core", "scripts": {"test": "jest"}, "dependencies": {"@x/types": "*"}}`,
		"packages/ui/package.json":    `{"name": "@x/ui", "scripts": {"test": "jest"}}`,
	}
	pnpm := files{
		"package.json": `{"scripts": {"test": "pnpm -r test"}}`, "pnpm-workspace.yaml": "packages: ['./apps/**', '!**/old']\n",
		"apps/website/package.json": jestPackage, "apps/old/package.json": jestPackage, "other/package.json": jestPackage,
	}
	everything := []string{"api", "cli", "jobs", "lib", "web"}
	for _, tt := range []struct {
		name    string
		files   files
		changed []string
		want    []string
	}{
		{"no change named", mixed, nil, everything},
		{"one project", mixed, []string{"web/index.js"}, []string{"web"}},
		{"a project and the readme", mixed, []string{"README.md", "jobs/jobs.py"}, []string{"jobs"}},
		{"a library and all that depends on it", mixed, []string{"lib/lib.go"}, []string{"api", "cli", "lib"}},
		{"a file of no project", mixed, []string{"web/index.js", "schema.sql"}, everything},
		{"a directory with a longer name", mixed, []string{"webhooks/a.js"}, everything},
		{"a workspace member", workspace, []string{"packages/ui/a.js"}, []string{"packages/ui"}},
		{"a member without tests", workspace, []string{"packages/types/a.ts"}, []string{"packages/core"}},
		{"exactly the listed members", pnpm, nil, []string{"apps/website"}},
		{"the workspace's root", workspace, []string{"packages/ui/a.js", "tsconfig.json"}, []string{"packages/core", "packages/ui"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			command := detect(t, tt.files, config.Policy{}).TestCommand(tt.changed)
			var got []string
			for _, match := range enteredDir.FindAllStringSubmatch(command, -1) {
				got = append(got, match[1])
			}
			if slices.Sort(got); !slices.Equal(got, tt.want) {
				t.Errorf("tests %q, want %q, with: %s", got, tt.want, command)
			}
		})
	}
}

func TestNeighbouringPythonPackageIsInstalledBeforeItsUser(t *testing.T) {
	setup := detect(t, files{
		"app/pyproject.toml": "[project]\nname = 'app'\ndependencies = ['Shared_Code>=1']\n", "app/test_app.py": pytestFile,
		"shared/pyproject.toml": "[project]\nname = 'shared-code'\n",
	}, config.Policy{}).Setup
	if library, user := strings.Index(setup, "cd ./shared"), strings.Index(setup, "cd ./app"); library < 0 || user < library {
		t.Errorf("want shared, then app:\n%s", setup)
	}
}

// The command runs in a real shell, with a stand-in for the runner that leaves a mark and fails where told.
func TestEveryProjectRunsWhateverItsNameAndAnyFailureShows(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		dirs := rapid.SliceOfNDistinct(rapid.StringMatching("[-p][a-c '\"$;&*()`\\\\é]{1,6}"), 1, 3, rapid.ID).Draw(rt, "dirs")
		failing := rapid.IntRange(-1, len(dirs)-1).Draw(rt, "failing")
		content := files{}
		for i, dir := range dirs {
			content[dir+"/go.mod"], content[dir+"/a.go"] = "module m\n", ""
			if i == failing {
				content[dir+"/fail"] = ""
			}
		}
		root := t.TempDir()
		if err := os.CopyFS(root, content.fs()); err != nil {
			rt.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), "bash", "-c", "go() { : >ran; [ ! -e fail ]; }\n"+detect(t, content, config.Policy{}).TestCommand(nil))
		cmd.Dir = root
		var exit *exec.ExitError
		if output, err := cmd.CombinedOutput(); errors.As(err, &exit) != (failing >= 0) {
			rt.Fatalf("failing project %d, but the command gave %v: %s", failing, err, output)
		}
		for _, dir := range dirs {
			if _, err := os.Stat(filepath.Join(root, path.Join(dir, "ran"))); err != nil {
				rt.Fatalf("%q was not tested: %v", dir, err)
			}
		}
	})
}

func TestAnyContentGivesValidScripts(t *testing.T) {
	var names, contents []string
	for _, tt := range detections {
		for name, text := range tt.files {
			names, contents = append(names, name, "sub dir/"+name), append(contents, text)
		}
	}
	names, contents = lang.Distinct(names), lang.Distinct(contents)
	text := rapid.OneOf(rapid.SampledFrom(contents), rapid.String())
	rapid.Check(t, func(rt *rapid.T) {
		plan := detect(t, rapid.MapOfN(rapid.SampledFrom(names), text, 1, 12).Draw(rt, "files"), config.Policy{})
		script := strings.Join([]string{plan.Setup, plan.Warm, plan.TestCommand(nil)}, "\n")
		if output, err := exec.CommandContext(t.Context(), "bash", "-n", "-c", script).CombinedOutput(); err != nil {
			rt.Fatalf("%s\n%s", output, script)
		}
	})
}
