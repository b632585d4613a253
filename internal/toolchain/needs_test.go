package toolchain

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

func TestAnotherVersionIsNeverUsedInSilence(t *testing.T) {
	content := files{}
	for _, version := range []string{"3.1.4", "3.9.1", "3.9.18", "3.11.7", "3.12.1"} {
		content["versions/"+version+"/bin/python3"], content["versions/"+version+"/lib/python3/os.py"] = says("Python "+version), ""
	}
	h := fakeHost(t, content, "versions/3.11.7/bin")
	declare := func(version string, optional bool, fallbacks ...string) []config.Toolchain {
		return []config.Toolchain{{Name: "python3", Version: version, Optional: optional, Fallbacks: fallbacks}}
	}
	for name, tt := range map[string]struct {
		request       Request
		version, note string
	}{
		"an older one":             {Request{Declared: declare("3.9", false), Needed: []string{"python@3.12"}}, "3.9.18", ""},
		"whole numbers":            {Request{Declared: declare("3.1", false)}, "3.1.4", ""},
		"any, above a minimum":     {Request{Declared: declare("", false), Needed: []string{"python@3.12"}}, "3.12.1", ""},
		"a detected exact version": {Request{Wanted: []string{"python=3.9"}}, "3.9.18", ""},
		"a fallback":               {Request{Declared: declare("3.5", false, "3.6", "3.12")}, "3.12.1", "asks for Python 3.5, but the machine that runs agentfix has 3.11.7"},
		"optional":                 {Request{Declared: declare("3.5", true), Needed: []string{"python@3.12"}}, "3.12.1", "has Python 3.12.1 instead"},
		"optional, and near":       {Request{Declared: declare("3.9.7", true)}, "3.9.18", "asks for Python 3.9.7"},
		"a minimum out of reach":   {Request{Needed: []string{"python@3.99"}}, "3.11.7", "Python 3.99 or later"},
		"projects that disagree":   {Request{Needed: []string{"python=3.9", "python@3.12"}}, "3.9.18", "another part"},
	} {
		set, err := supplyHost(t.Context(), h, tt.request)
		notes := strings.Join(set.Notes, "\n")
		if err != nil || !h.onPath(set, "versions/"+tt.version+"/bin") || !slices.Equal(set.Supplied, []Supplied{{"python", tt.version, Host}}) ||
			!strings.Contains(notes, tt.note) || tt.note == "" && notes != "" {
			t.Errorf("%s: got %v, notes %q, error %v; want %s and %q", name, set.Supplied, notes, err, tt.version, tt.note)
		}
	}

	_, err := supplyHost(t.Context(), h, Request{Declared: declare("3.5", false, "3.6")})
	if problem, ok := errors.AsType[*task.Problem](err); !ok || !strings.Contains(problem.Reason, "Python 3.5 is needed") {
		t.Errorf("got %v, want a problem", err)
	}
}

func TestNamesOfLanguagesAndPackages(t *testing.T) {
	for name, want := range map[string]string{
		"nodejs": "node", "golang-go": "go", "default-jdk": "java", "openjdk-17-jdk-headless": "java 17", "python3.11-dev": "python 3.11",
		"python3-lxml": "", "gomplate": "", "libpq-dev": "",
	} {
		if tool, version, _ := Lookup(name); strings.TrimSpace(tool.Name+" "+version) != want {
			t.Errorf("%s is %q %q, want %q", name, tool.Name, version, want)
		}
	}
	for name, want := range map[string]string{
		"libpq-dev": "libpq", "libxml2-dev": "libxml2-devel", "libyaml-dev": "yaml", "libsqlite3-dev": "libsqlite", "libx11-dev": "xorg-libx11",
		"libmagic1": "libmagic", "poppler-utils": "poppler", "graphviz": "graphviz", "libssl-dev": "openssl",
	} {
		if got := condaNames(name); !slices.Contains(got, want) {
			t.Errorf("%s may be %q, want %s among them", name, got, want)
		}
	}
}

func TestOfficialImageFollowsTheFirstLanguage(t *testing.T) {
	for want, request := range map[string]Request{
		"python:3.9":                 {Declared: []config.Toolchain{{Name: "libpq-dev"}, {Name: "python", Version: "3.9"}}, Needed: []string{"go"}},
		"python:3.13":                {Needed: []string{"make", "python@3.8"}},
		"node:18":                    {Wanted: []string{"node=18"}},
		"rust:latest":                {Needed: []string{"rust@nightly"}},
		"maven:3-eclipse-temurin-8":  {Declared: []config.Toolchain{{Name: "jdk", Version: "1.8"}}},
		"maven:3-eclipse-temurin-25": {Needed: []string{"java@25", "maven"}},
		"":                           {Needed: []string{"make"}},
	} {
		if got := officialImage(parseNeeds(request)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
