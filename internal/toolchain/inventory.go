package toolchain

import (
	"context"
	_ "embed"
	"os/exec"
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/sandbox"
)

//go:embed survey.bash
var surveyScript string

// inventory is what a system has.
type inventory struct {
	// packages has the version of each package and program by name, or "" if that is not known.
	packages map[string]string
	// libraries has the names that pkg-config knows.
	libraries map[string]bool
	// said has what each tool, by name, and each server, by path, printed when asked for its version.
	said map[string]string
}

func (i inventory) has(name string) bool {
	_, ok := i.packages[name]
	return ok
}

// survey returns the script whose output parseInventory reads. It holds no text of a repository's.
func survey(servers []Server) string {
	var script strings.Builder
	script.WriteString(surveyScript + "list_packages\n")
	var globs []string
	for _, server := range servers {
		for _, kind := range server.Kinds {
			globs = appendNew(globs, strings.Fields(kind.Paths)...)
		}
	}
	script.WriteString("ask_servers " + strings.Join(globs, " ") + "\n")
	return script.String()
}

// debianEpoch is no part of a program's own version.
var debianEpoch = regexp.MustCompile(`^\d+:`)

func parseInventory(output string) inventory {
	found := inventory{packages: map[string]string{}, libraries: map[string]bool{}, said: map[string]string{}}
	for line := range strings.Lines(output) {
		kind, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, text, _ := strings.Cut(strings.TrimSpace(rest), " ")
		switch kind {
		case "said":
			found.said[name] += text + "\n"
		case "file":
			if library, ok := strings.CutSuffix(name, ".pc"); ok {
				found.libraries[library] = true
			} else if !found.has(name) {
				found.packages[name] = ""
			}
		case "ii", "hi":
			version, provided, _ := strings.Cut(text, " ")
			found.packages[name] = dottedNumber.FindString(debianEpoch.ReplaceAllString(version, ""))
			for entry := range strings.SplitSeq(provided, ", ") {
				if name, _, _ := strings.Cut(entry, " "); name != "" && !found.has(name) {
					found.packages[name] = ""
				}
			}
		}
	}
	return found
}

// surveyHost is done anew for each request, so that a new package takes no restart.
func surveyHost(ctx context.Context, servers []Server) inventory {
	ctx, cancel := context.WithTimeout(ctx, hostCommandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/bash", "-c", survey(servers))
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + sandbox.SystemPath}
	output, _ := cmd.Output() // What it could not list counts as absent.
	return parseInventory(string(output))
}
