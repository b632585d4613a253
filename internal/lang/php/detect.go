package php

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed phpunit.php
var hostRunner string

var (
	configFiles = []string{"phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"}
	phpRelease  = scan.Lazy(`"php"\s*:\s*"[>=^~ ]*(\d\.\d)`)
)

// composerFile is the part of composer.json that says where things are.
type composerFile struct {
	Name   string
	Config struct {
		VendorDir string `json:"vendor-dir"`
		BinDir    string `json:"bin-dir"`
	}
}

func projects(t *lang.Tree, _ string) []lang.Project {
	var found []lang.Project
	for _, dir := range lang.Outermost(testedDirs(t)) {
		p := lang.Project{Dir: dir, Tools: []string{"php", "phpunit"}, Test: "phpunit"}
		if t.Has(dir, "composer.json") {
			p = composerProject(t, dir)
		}
		if len(t.Existing(dir, configFiles...)) == 0 {
			p.Test += " " + testDir(t, dir)
		}
		found = append(found, p)
	}
	return found
}

// testedDirs passes over a composer.json with no tests beside it.
func testedDirs(t *lang.Tree) []string {
	return slices.DeleteFunc(t.ProjectDirs(append([]string{"composer.json"}, configFiles...)...), func(dir string) bool {
		return len(t.Existing(dir, configFiles...)) == 0 && testDir(t, dir) == ""
	})
}

// testDir returns the directory that holds PHPUnit's tests, if there is one with a usual name.
func testDir(t *lang.Tree, dir string) string {
	for _, name := range []string{"tests", "test", "Tests"} {
		files := t.Find(path.Join(dir, name), func(name string) bool { return strings.HasSuffix(name, "Test.php") })
		if strings.Contains(t.Sample(files), "PHPUnit") {
			return name
		}
	}
	return ""
}

func composerProject(t *lang.Tree, dir string) lang.Project {
	text := t.Text(dir, "composer.json")
	var file composerFile
	_ = json.Unmarshal([]byte(text), &file) // Composer says what is wrong with it.
	vendor := cmp.Or(file.Config.VendorDir, "vendor")
	runner := path.Join(cmp.Or(file.Config.BinDir, vendor+"/bin"), "phpunit")
	p := lang.Project{
		Dir: dir, Name: file.Name, Manifests: t.Existing(dir, "composer.json", "composer.lock"),
		Tools: []string{lang.ToolVersion("php", phpRelease(), text), "composer"},
		Env:   []string{"COMPOSER_NO_INTERACTION=1"},
		Setup: install(t.Has(dir, "composer.lock")) + "\n" + provideRunner(runner, vendor),
		Test:  lang.Quote(runner),
	}
	// Such a map is made at install time, and would lack a class that a change adds.
	if strings.Contains(text, `"classmap`) {
		p.Test = "composer dump-autoload --quiet --no-scripts && " + p.Test
	}
	return p
}

// install settles for the project's own autoloader only when the packages cannot be downloaded.
func install(locked bool) string {
	verb := "update"
	if locked {
		// Some tool in an older lockfile often rules out a newer PHP, or wants an extension that the tests do not.
		verb = "install --ignore-platform-req=php+ --ignore-platform-req='ext-*'"
	}
	return "if ! log=$(composer " + verb + ` --no-progress 2>&1); then
echo "$log"
grep -qE 'curl error|could not be (fully )?(down)?loaded|Failed to (download|clone)|Could not authenticate' <<<"$log"
echo "The packages cannot be downloaded, so the host's are used."
composer dump-autoload --dev --no-scripts --no-plugins --ignore-platform-req='ext-*'
fi`
}

// provideRunner puts the host's PHPUnit where Composer's would be, if that is missing.
func provideRunner(runner, vendor string) string {
	file := lang.Quote(runner)
	return "if [ ! -e " + file + " ] && phpunit=$(command -v phpunit); then\n" +
		"mkdir -p " + lang.Quote(path.Dir(runner)) + "\n" +
		"script=$(cat <<'PHP'\n" + hostRunner + "PHP\n)\n" +
		`script=${script/@AUTOLOAD@/"$PWD"/` + lang.Quote(vendor) + "/autoload.php}\n" +
		`printf '%s\n' "${script/@PHPUNIT@/"$phpunit"}" >` + file + "\n" +
		"chmod +x " + file + "\nfi"
}
