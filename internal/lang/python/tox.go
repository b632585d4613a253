package python

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentfix/agentfix/internal/lang"
)

// Tox would build a new environment for every test run, and hide our hooks from it. So its
// settings are read, and stand for plain commands.

// toxScratch stands for the directories that tox makes.
const toxScratch = "/tmp"

var (
	toxChoice    = regexp.MustCompile(` -e[ =]?['"]?([\w.-]+)`)
	iniSection   = regexp.MustCompile(`(?m)^\[(.+)\]\s*$((?:\n(?:[^\[\n].*)?)*)`)
	iniKey       = regexp.MustCompile(`(?m)^(\w+)\s*=(.*(?:\n(?:[ \t#].*)?)*)`)
	toxCondition = regexp.MustCompile(`^([\w!{},.-]+):\s+(.*)`)
	toxReference = regexp.MustCompile(`\{\[([^\]]+)\](\w+)\}`)
	toxValue     = regexp.MustCompile(`\{([a-z_]+|[/:])(?::([^{}]*))?\}`)
	lastChoice   = regexp.MustCompile(`\{(?:[^{}]*,)?\s*([^{},]*)\}`)
	iniComment   = regexp.MustCompile(`(^|\s)#.*`)
)

// toxConfig holds the lines of each "section key", with no underscore in the key.
type toxConfig map[string][]string

func (c toxConfig) set(section, key string, lines []string) {
	c[section+" "+strings.ReplaceAll(key, "_", "")] = lines
}

func (c toxConfig) readINI(text string) {
	for _, section := range iniSection.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
		for _, key := range iniKey.FindAllStringSubmatch(section[2], -1) {
			c.set(strings.TrimSuffix(section[1], ":tox"), key[1], strings.Split(key[2], "\n"))
		}
	}
}

type toxEnvTOML struct {
	Deps, Extras []string
	Groups       []string       `toml:"dependency_groups"`
	SkipInstall  bool           `toml:"skip_install"`
	SetEnv       map[string]any `toml:"set_env"`
	// A word of a command is text, or a table that stands for the arguments given to tox.
	Commands [][]any
}

type toxTOML struct {
	Legacy string     `toml:"legacy_tox_ini"`
	Base   toxEnvTOML `toml:"env_run_base"`
	Env    map[string]toxEnvTOML
}

func (c toxConfig) readTOML(file toxTOML) {
	c.readINI(file.Legacy)
	c.readTOMLEnv("testenv", file.Base)
	for name, env := range file.Env {
		c.readTOMLEnv("testenv:"+name, env)
	}
}

func (c toxConfig) readTOMLEnv(section string, env toxEnvTOML) {
	settings := map[string][]string{"deps": env.Deps, "extras": env.Extras, "dependency_groups": env.Groups}
	for _, command := range env.Commands {
		var words []string
		for _, word := range command {
			if text, ok := word.(string); ok && strings.Contains(text, "{") {
				words = append(words, text)
			} else if ok {
				words = append(words, lang.Quote(text))
			}
		}
		settings["commands"] = append(settings["commands"], strings.Join(words, " "))
	}
	for name, value := range env.SetEnv {
		if text, ok := value.(string); ok {
			settings["setenv"] = append(settings["setenv"], name+"="+text)
		}
	}
	slices.Sort(settings["setenv"])
	if env.SkipInstall {
		settings["skip_install"] = []string{"true"}
	}
	for key, lines := range settings {
		if lines != nil {
			c.set(section, key, lines)
		}
	}
}

func readToxConfig(t *lang.Tree, dir string) toxConfig {
	var own toxTOML
	var project struct{ Tool struct{ Tox toxTOML } }
	// What does not parse gives no commands, and other ways are tried.
	_, _ = toml.Unmarshal([]byte(t.Text(dir, "tox.toml")), &own), toml.Unmarshal([]byte(t.Text(dir, "pyproject.toml")), &project)
	c := toxConfig{}
	c.readTOML(own)
	c.readTOML(project.Tool.Tox)
	c.readINI(t.Concat(t.Existing(dir, "setup.cfg", "tox.ini")))
	return c
}

// toxEnv is one of tox's environments, in a project at root.
type toxEnv struct {
	config     toxConfig
	name, root string
}

// defaultEnv is the last listed environment for a Python, which is usually the newest release of everything.
func (c toxConfig) defaultEnv() string {
	names := strings.FieldsFunc(lastChoice.ReplaceAllString(strings.Join(c["tox envlist"], ","), "$1"), func(r rune) bool { return r == ',' || r == ' ' })
	for _, name := range slices.Backward(names) {
		if strings.HasPrefix(name, "py3") && !unreleased.MatchString(name) {
			return name
		}
	}
	return "py"
}

var unreleased = regexp.MustCompile(`main|master|dev|min|lint|mypy|flake`)

// lines returns a setting's lines that apply to the environment, with their substitutions made.
func (e toxEnv) lines(key string) (lines []string) {
	raw, own := e.config["testenv:"+e.name+" "+key]
	if !own {
		raw = e.config["testenv "+key]
	}
	text := toxReference.ReplaceAllStringFunc(strings.Join(raw, "\n"), func(reference string) string {
		to := toxReference.FindStringSubmatch(reference)
		return strings.Join(e.config[to[1]+" "+strings.ReplaceAll(to[2], "_", "")], "\n")
	})
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(iniComment.ReplaceAllString(line, ""))
		if conditional := toxCondition.FindStringSubmatch(line); conditional != nil {
			if line = conditional[2]; !e.meets(conditional[1]) {
				continue
			}
		}
		for range 3 { // They nest.
			line = toxValue.ReplaceAllStringFunc(line, e.substitute)
		}
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// meets evaluates a condition on the factors of the name: "py312-!cov,py{313,314}".
func (e toxEnv) meets(condition string) bool {
	if before, rest, braced := strings.Cut(condition, "{"); braced {
		choices, after, _ := strings.Cut(rest, "}")
		return slices.ContainsFunc(strings.Split(choices, ","), func(choice string) bool { return e.meets(before + choice + after) })
	}
	return slices.ContainsFunc(strings.Split(condition, ","), func(all string) bool {
		return !slices.ContainsFunc(strings.Split(all, "-"), func(factor string) bool {
			factor, negated := strings.CutPrefix(factor, "!")
			return slices.Contains(strings.Split(e.name, "-"), factor) == negated
		})
	})
}

func (e toxEnv) substitute(reference string) string {
	parts := toxValue.FindStringSubmatch(reference)
	switch name := strings.ReplaceAll(parts[1], "_", ""); name {
	case "posargs":
		return parts[2]
	case "env":
		_, otherwise, _ := strings.Cut(parts[2], ":")
		return otherwise
	case "toxinidir", "toxroot":
		return e.root
	case "envpython", "basepython":
		return "python"
	case "envname":
		return e.name
	case "envtmpdir", "envlogdir", "tempdir", "toxworkdir", "workdir", "envdir":
		return toxScratch
	case "/", ":":
		return name
	}
	return ""
}

func (e toxEnv) words(key string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(e.lines(key), " "), ",", " "))
}

func toxScript(t *lang.Tree, dir, args string) string {
	e := toxEnv{config: readToxConfig(t, dir), root: path.Join(t.Dir, dir)}
	if e.name = e.config.defaultEnv(); toxChoice.MatchString(args) {
		e.name = toxChoice.FindStringSubmatch(args)[1]
	}
	var project pyproject
	_ = toml.Unmarshal([]byte(t.Text(dir, "pyproject.toml")), &project) // Pip says what is wrong with it.
	var script []string
	for _, line := range e.lines("setenv") {
		if name, value, ok := strings.Cut(line, "="); ok {
			script = append(script, fmt.Sprintf("export %s=%s", strings.TrimSpace(name), lang.Quote(strings.TrimSpace(value))))
		}
	}
	var wanted []string
	for _, line := range append(e.lines("deps"), project.groupRequirements(e.words("dependencygroups"))...) {
		if strings.HasPrefix(line, "-") {
			wanted = append(wanted, strings.Fields(line)...)
		} else {
			wanted = append(wanted, line)
		}
	}
	if len(wanted) > 0 {
		script = append(script, "pip install"+flags("", wanted))
	}
	if skips := slices.Concat(e.lines("skipinstall"), e.config["tox skipsdist"]); !strings.Contains(strings.ToLower(strings.Join(skips, "")), "true") || e.lines("usedevelop") != nil {
		script = append(script, "pip install -e "+lang.Quote(strings.TrimSuffix(".["+strings.Join(e.words("extras"), ",")+"]", "[]")))
	}
	script = append(script, e.lines("commandspre")...)
	if changed := cmp.Or(e.lines("changedir")...); changed != "" && changed != toxScratch {
		script = append(script, "cd "+lang.Quote(changed))
	}
	for _, command := range e.lines("commands") {
		script = append(script, strings.TrimLeft(command, "-! "))
	}
	return strings.Join(script, "\n")
}
