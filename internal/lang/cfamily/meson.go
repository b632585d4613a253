package cfamily

import (
	"path"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

var (
	mesonName    = scan.Lazy(`(?m)^\s*project\s*\(\s*'([^']*)'`)
	mesonRelease = scan.Lazy(`meson_version\s*:\s*'>=?\s*(\d+\.\d+)`)
	mesonTest    = scan.Lazy(`(?m)^\s*test\s*\(`)
	mesonOption  = scan.Lazy(`\A\s*'([\w-]+)'(?s:.*?)\btype\s*:\s*'(boolean|feature)'`)
	optionStart  = scan.Lazy(`(?m)^\s*option\s*\(`)
)

func mesonProject(t *lang.Tree, dir string) (lang.Project, bool) {
	top := code(t, path.Join(dir, "meson.build"))
	name := mesonName().FindStringSubmatch(top)
	if name == nil || !mesonTest().MatchString(code(t, ownFiles(t, dir, lang.Named("meson.build"))...)) {
		return lang.Project{}, false
	}
	configure := "meson setup " + buildDir + mesonSwitches(code(t, t.Existing(dir, "meson.options", "meson_options.txt")...), name[1])
	p := lang.Project{
		Dir:       dir,
		Warm:      configure + " && meson compile -C " + buildDir + jobs,
		Manifests: t.Find(path.Join(dir, "subprojects"), func(name string) bool { return path.Ext(name) == ".wrap" }),
		Tools:     []string{"build-essential", lang.ToolVersion("meson", mesonRelease(), top), "ninja-build"},
	}
	if len(p.Manifests) > 0 {
		p.Setup = configure // It downloads the subprojects.
	}
	p.Test = p.Warm + " && meson test -C " + buildDir + " --print-errorlogs"
	return p, true
}

// mesonSwitches returns the arguments that turn on the project's tests.
func mesonSwitches(options, project string) string {
	on := map[string]string{"boolean": "true", "feature": "enabled"}
	var switches strings.Builder
	for _, option := range optionStart().Split(options, -1) {
		if match := mesonOption().FindStringSubmatch(option); match != nil && turnsTestsOn(match[1], project) {
			switches.WriteString(" -D" + match[1] + "=" + on[match[2]])
		}
	}
	return switches.String()
}
