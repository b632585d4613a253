package sandbox

import (
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

var homeVariables = languages.Collect(func(l *lang.Language) []lang.HomeVariable { return l.Home.Variables })

func homeVariableNames() (names []string) {
	for _, variable := range homeVariables {
		names = append(names, variable.Name)
	}
	return names
}

// moveIntoHome points the directories that an image gives its tools to write in, which are
// read-only here, into the home directory. Programs are then found in both places.
func moveIntoHome(env []string) []string {
	value := func(name string) string {
		for _, pair := range env {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}
	for _, variable := range homeVariables {
		old, moved := value(variable.Name), path.Join(Home, variable.Dir)
		if old == "" {
			continue
		}
		if variable.Dir == "" {
			env = slices.DeleteFunc(env, func(pair string) bool { return pair == variable.Name+"="+old })
			continue
		}
		var bins []string
		for bin := range strings.SplitSeq(value("PATH"), ":") {
			if rest, inside := strings.CutPrefix(bin+"/", path.Clean(old)+"/"); inside {
				bins = append(bins, path.Join(moved, rest))
			}
			bins = append(bins, bin)
		}
		changes := []string{variable.Name + "=" + moved, "PATH=" + strings.Join(bins, ":")}
		if variable.SearchPath != "" {
			changes = append(changes, variable.SearchPath+"="+old+":"+value(variable.SearchPath))
		}
		env = mergeEnv(env, changes)
	}
	return env
}
