package proof

import (
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentfix/agentfix/config"
)

var pytestHook = regexp.MustCompile(`(?m)^.*(\bpytest_\w+|autouse|collect_ignore|\b_pytest\b|exit\().*$`)

// changesRunnerHooks tells a conftest.py whose hooks changed from one that only offers new fixtures.
func changesRunnerHooks(f file) bool {
	return path.Base(f.Path) == "conftest.py" &&
		!slices.Equal(pytestHook.FindAllString(f.old, -1), pytestHook.FindAllString(f.new, -1))
}

var (
	surefireSettings = regexp.MustCompile(`(?s)<artifactId>maven-(surefire|failsafe)-plugin</artifactId>.*?</plugin>|` +
		`<(skipTests|maven\.test\.[\w.]+|surefire\.[\w.]+|argLine|testSourceDirectory)>[^<]*`)
	pytestSection    = regexp.MustCompile(`(?m)^\[tool:pytest\].*(\n([^\[\n].*)?)*`)
	gradleDependency = regexp.MustCompile(`(?m)^\s*(\w*([iI]mplementation|[cC]ompileOnly|[rR]untimeOnly)|api)\b[^;{}\n]*$`)
)

// trustedHarness returns the content of a harness file that the proof can trust: the base's,
// except for what the new code needs in order to build, such as dependencies.
func trustedHarness(f file, changed []file) string {
	if !f.Mode.Regular() {
		return f.old
	}
	var harmless bool
	switch name := path.Base(f.Path); {
	case name == "package.json":
		return trustedPackageJSON(f)
	case name == "pyproject.toml":
		return trustedTOML(f, "tool.pytest", "tool.coverage", "tool.tox", "tool.poe", "tool.pdm.scripts", "tool.hatch.envs",
			"project.entry-points.pytest11", "tool.ruff", "tool.mypy", "tool.pylint")
	case name == "Cargo.toml":
		return trustedTOML(f, "profile", "test", "package.autotests", "lib.test", "lib.doctest", "lib.harness")
	case name == "pom.xml":
		harmless = slices.Equal(surefireSettings.FindAllString(f.old, -1), surefireSettings.FindAllString(f.new, -1))
	case name == "setup.cfg":
		harmless = pytestSection.FindString(f.old) == pytestSection.FindString(f.new)
	case strings.Contains(name, ".gradle"):
		rest := func(text string) []string { return strings.Fields(gradleDependency.ReplaceAllString(text, "")) }
		harmless = slices.Equal(rest(f.old), rest(f.new))
	case strings.HasSuffix(name, ".versions.toml"):
		harmless = true
	default:
		harmless = onlyListsUnits(f, changed)
	}
	if harmless {
		return f.new
	}
	return f.old
}

func trustedPackageJSON(f file) string {
	var before, after map[string]json.RawMessage
	_ = json.Unmarshal([]byte(config.Text([]byte(f.old))), &before) // A missing or broken file had no settings.
	if json.Unmarshal([]byte(config.Text([]byte(f.new))), &after) != nil || after == nil {
		return f.old
	}
	restored := false
	for _, key := range []string{"scripts", "config", "jest", "vitest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig"} {
		if string(before[key]) == string(after[key]) {
			continue
		}
		restored = true
		if after[key] = before[key]; before[key] == nil {
			delete(after, key)
		}
	}
	if !restored {
		return f.new
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if encoder.Encode(after) != nil {
		return f.old
	}
	return text.String()
}

// table is a TOML document of which only a few keys are known.
type table = map[string]any

func trustedTOML(f file, keys ...string) string {
	before, after := table{}, table{}
	_ = toml.Unmarshal([]byte(config.Text([]byte(f.old))), &before) // A missing or broken file had no settings.
	if toml.Unmarshal([]byte(config.Text([]byte(f.new))), &after) != nil {
		return f.old
	}
	restored := false
	for _, key := range keys {
		restored = restoreKey(before, after, strings.Split(key, ".")) || restored
	}
	if !restored {
		return f.new
	}
	text, err := toml.Marshal(after)
	if err != nil {
		return f.old
	}
	return string(text)
}

// restoreKey gives a nested key its earlier value, and reports whether it had another.
func restoreKey(before, after table, key []string) bool {
	name := key[0]
	if len(key) == 1 {
		same := reflect.DeepEqual(before[name], after[name])
		if after[name] = before[name]; before[name] == nil {
			delete(after, name)
		}
		return !same
	}
	innerBefore, _ := before[name].(table)
	innerAfter, ok := after[name].(table)
	if !ok {
		innerAfter = table{}
	}
	if !restoreKey(innerBefore, innerAfter, key[1:]) {
		return false
	}
	after[name] = innerAfter
	return true
}

var compiledUnit = regexp.MustCompile(`\.(c|cc|cpp|cxx|h|hpp|o|java)$`)

// onlyListsUnits reports whether a build file only follows the adding and deleting of files to compile.
func onlyListsUnits(f file, changed []file) bool {
	words := func(text string) []string {
		return slices.DeleteFunc(strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ").Replace(text)), func(word string) bool {
			return word == `\` || compiledUnit.MatchString(word) && slices.ContainsFunc(changed, func(unit file) bool {
				return (unit.added() || unit.deleted()) && compiledUnit.MatchString(unit.Path) && stem(unit.Path) == stem(word)
			})
		})
	}
	// Mere spacing can change what a script means.
	return !slices.Equal(strings.Fields(f.old), strings.Fields(f.new)) && slices.Equal(words(f.old), words(f.new))
}
