package ci

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/internal/markup"
)

// job is one job of a workflow, for one entry of its matrix.
type job struct {
	*reader
	source string
	// entries are all those of the matrix that run on Linux.
	entries []value
	// score says how likely this is to be the plain run of the tests.
	score     int
	stepsRead int
	// checkedOutAt is set when the job has the repository in a subdirectory.
	checkedOutAt string

	needs Needs
	// offered are programs that actions install, and withheld the variables whose values no sandbox has.
	offered, withheld []string
	// exports are statements that hold for all later steps.
	exports    []string
	statements []statement
	notes      []string
}

// statement is one that may be kept.
type statement struct {
	role     role
	language *lang.Language
	text     string
	// Its step starts in stepDir and has run the statements in context, which bring it to dir.
	stepDir, dir string
	context      []string
	background   bool
}

func (j *job) note(format, name string) {
	j.notes = append(j.notes, markup.Code(j.source)+" "+fmt.Sprintf(format, markup.Code(markup.Head(name, 100))))
}

func (j *job) has(roles ...role) bool {
	return slices.ContainsFunc(j.statements, func(s statement) bool { return slices.Contains(roles, s.role) })
}

func (j *job) runsTests() bool { return j.has(tests) }
func (j *job) installs() bool  { return j.has(usualInstall, ownInstall, prepares) }

func (j *job) addVariables(pairs []string) {
	for _, pair := range pairs {
		name := variableName(pair)
		j.needs.Env = slices.DeleteFunc(j.needs.Env, func(old string) bool { return variableName(old) == name })
		if isUsable(pair) {
			j.needs.Env = append(j.needs.Env, pair)
		} else if anyMark.MatchString(pair) {
			j.withheld = append(j.withheld, name)
		}
	}
}

func inWorkspace(dir string) string { return path.Join(".", strings.TrimPrefix(dir, "/workspace")) }

// addScript sorts the statements of a step. One that is given a secret is left out whole.
func (j *job) addScript(in stepContext, script string) {
	dir := inWorkspace(in.dir)
	if j.checkedOutAt != "" && lang.Within(j.checkedOutAt, dir) {
		dir = path.Join(".", strings.TrimPrefix(dir, j.checkedOutAt))
	}
	current := statement{stepDir: dir, dir: dir, context: slices.Clone(j.exports)}
	withheld := slices.Clone(j.withheld)
	for _, pair := range in.env {
		name, content, _ := strings.Cut(pair, "=")
		switch {
		case strings.Contains(content, secretMark):
			return
		case anyMark.MatchString(content):
			withheld = append(withheld, name)
		case isUsable(pair):
			current.context = append(current.context, rewrite("export "+name+"="+lang.Quote(content)))
		}
	}
	mentions := func(name string) bool {
		return strings.Contains(script, "$"+name) || strings.Contains(script, "${"+name)
	}
	if strings.Contains(script, secretMark) || slices.ContainsFunc(withheld, mentions) || anyMark.MatchString(dir) || strings.HasPrefix(dir, "..") {
		j.score--
		return
	}
	j.addStatements(&current, in, script, true)
}

var (
	setsVariable  = regexp.MustCompile(`^echo (.*?) ?>> ?"?\$\{?GITHUB_(ENV|PATH)\}?"?$`)
	localVariable = regexp.MustCompile(`\$\{?[a-z]`)
	compares      = regexp.MustCompile(`^(git diff .*--exit-code|diff |cmp )`)
	entersDir     = regexp.MustCompile(`^(?:cd|pushd) ["']?([\w./-]+)["']?$`)
	// machineSetting would hide a failure, or reaches for a file of CI's machine.
	machineSetting = regexp.MustCompile(`^set [+-]|^(source|\.) ["']?(~|\$|/)|[ =>]/etc/`)
)

func (j *job) addStatements(current *statement, in stepContext, script string, mayExpand bool) {
	stmts, err := parseStatements(script)
	if err != nil {
		j.score--
		return
	}
	for _, stmt := range stmts {
		line := format(stmt)
		if expanded := j.expand(current.dir, line, in); expanded != line && mayExpand {
			inner := *current
			j.addStatements(&inner, in, expanded, false)
			continue
		}
		if match := setsVariable.FindStringSubmatch(line); match != nil {
			if substitutesForbidden(stmt) {
				match[1] += unknownMark
			}
			j.addExport(match[1], match[2] == "PATH")
			continue
		}
		j.addNeeds(current.dir, stmt)
		j.addStatement(current, in, line)
	}
}

// expand replaces a task runner's command with what it would do.
func (j *job) expand(dir, line string, in stepContext) string {
	command := line
	if chosen := lookUp(slices.Concat(j.needs.Env, in.env), "TOXENV"); chosen != "" {
		command += " -e " + chosen
	}
	for _, language := range languages.All {
		if language.CI.Expand != nil {
			if expanded := language.CI.Expand(j.tree, dir, command); expanded != command {
				return expanded
			}
		}
	}
	return line
}

func rewrite(line string) string {
	for _, language := range languages.All {
		line = language.CI.Rewrites.Apply(line)
	}
	return line
}

func (j *job) addStatement(current *statement, in stepContext, line string) {
	before, err := parseStatements(line)
	if err != nil || len(before) != 1 {
		return
	}
	line = rewrite(line)
	after, err := parseStatements(line)
	if err != nil || len(after) != 1 {
		return
	}
	s := *current
	s.text, s.background = strings.TrimSuffix(line, " &"), after[0].Background
	if s.role, s.language = roleOf(after[0]); s.role != forbidden {
		// A rewrite may have taken the telling word out.
		if was, _ := roleOf(before[0]); was == forbidden {
			s.role = was
		}
	}
	// A script of tests may only write its results, for the next command to judge.
	if last := len(j.statements) - 1; last >= 0 && j.statements[last].role == tests && s.role != forbidden && compares.MatchString(line) {
		s.role, s.language = tests, j.statements[last].language
	}
	switch {
	case s.role == forbidden || s.role == needless || machineSetting.MatchString(line):
	case s.role == state:
		current.context = append(slices.Clip(current.context), line)
		if match := entersDir.FindStringSubmatch(line); match != nil {
			current.dir = path.Join(current.dir, match[1])
		}
	case in.mayFail && s.role != tests:
		s.text += " || true"
		fallthrough
	default:
		j.statements = append(j.statements, s)
	}
}

// addExport takes the argument of an echo that sets a variable for the later steps.
func (j *job) addExport(word string, extendsPath bool) {
	plain, err := shell.Fields(word, nil)
	switch {
	case anyMark.MatchString(word) || err != nil && !strings.Contains(word, "$("):
		j.withheld = append(j.withheld, variableName(strings.Trim(word, `"'`)))
	case extendsPath:
		j.exports = append(j.exports, `export PATH=`+word+`:"$PATH"`)
	case !strings.ContainsAny(word, "$`"):
		j.addVariables([]string{strings.Join(plain, " ")})
	case isUsable(strings.Trim(word, `"'`)) && !localVariable.MatchString(word):
		j.exports = append(j.exports, "export "+word)
	}
}

// addNeeds takes the packages and services that a statement asks the machine for.
func (j *job) addNeeds(dir string, stmt *syntax.Stmt) {
	if _, conditional := stmt.Cmd.(*syntax.CaseClause); conditional {
		return
	}
	for _, args := range commandsOf(stmt) {
		switch at := slices.Index(args, "install"); args[0] {
		case "apt", "apt-get", "aptitude":
			if at > 0 {
				j.addPackages(args[at+1:])
			}
		case "docker", "docker-compose":
			j.addDockerCommand(dir, args)
		case "systemctl", "service":
			if name := serviceName.FindString(strings.Join(args, " ")); name != "" && slices.Contains(args, "start") {
				// GitHub's machines give MySQL's root this password.
				j.addContainer("", name, map[string][]string{"mysql": {"root password=root"}}[name], "")
			}
		}
	}
}

// wantedPrograms returns the offered programs and build tools that a script calls, and the offered ones that builds call by themselves.
func (j *job) wantedPrograms(script string) (toolchains []config.Toolchain) {
	for _, name := range lang.Distinct(append(j.offered, "cmake", "meson", "ninja")) {
		calledByBuilds := slices.Contains(j.offered, name) && slices.Contains([]string{"protoc", "ninja", "cmake"}, name)
		if calledByBuilds || slices.Contains(strings.Fields(strings.ToLower(script)), name) {
			toolchains = append(toolchains, config.Toolchain{Name: cmp.Or(packageNames[name], name), Optional: true})
		}
	}
	return toolchains
}

var packageNames = map[string]string{"protoc": "protobuf-compiler", "task": "go-task", "ninja": "ninja-build"}
