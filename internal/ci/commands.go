package ci

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

// role is what a statement of a step is for. One with several commands has the highest of their roles.
type role int

const (
	// state sets variables or the directory, for the rest of its step.
	state role = iota
	needless
	prepares
	builds
	usualInstall
	ownInstall
	tests
	// forbidden publishes, or needs what no sandbox has.
	forbidden
)

// rule gives a role to the commands that it matches.
type rule struct {
	role     role
	pattern  *regexp.Regexp
	language *lang.Language
}

var rules = sync.OnceValue(func() (all []rule) {
	// A language's launchers start its own programs, and scripts or task runners, which belong to none.
	launchers := func(of *lang.Language) string {
		return strings.Join(languages.Collect(func(l *lang.Language) []string {
			if l.CI.Launchers == "" || l != of && l != languages.Common && of != languages.Common {
				return nil
			}
			return []string{l.CI.Launchers}
		}), "|")
	}
	add := func(r role, pattern func(lang.CI) string) {
		for _, language := range languages.All {
			if p := pattern(language.CI); p != "" {
				start := `^(?:(?:` + launchers(language) + `)(?: -\S+(?: [^-\s]\S*)?)* )*(?:\S*/)?`
				all = append(all, rule{r, regexp.MustCompile(start + `(?:` + p + `)(?: |$)`), language})
			}
		}
	}
	// The first to match wins.
	add(usualInstall, func(c lang.CI) string { return c.UsualInstall })
	add(needless, func(c lang.CI) string { return c.NotTests })
	add(tests, func(c lang.CI) string { return c.Tests })
	add(needless, func(c lang.CI) string { return c.Needless })
	add(ownInstall, func(c lang.CI) string { return c.OwnInstall })
	add(builds, func(c lang.CI) string { return c.Builds })
	return all
})

var (
	stateCommands = strings.Fields("cd pushd popd export unset set source . shopt ulimit umask test [ true :")
	// wrappers run the rest of a command in a way that a sandbox cannot, or need not.
	wrappers = regexp.MustCompile(`(^|[;&|(]\s*|\n\s*|\b(?:then|do|else) )((?:\w+=\S* )*)(?:sudo(?: -u \w+| -\w+)*|xvfb-run(?: -a| --auto-\S+)*|time) `)
	locates  = regexp.MustCompile("[`]which ([\\w.-]+)[`]|\\$\\(which ([\\w.-]+)\\)")
)

// parseStatements splits a script at its lines and at "&&".
func parseStatements(script string) ([]*syntax.Stmt, error) {
	script = wrappers.ReplaceAllString(locates.ReplaceAllString(script, "$1$2"), "$1$2")
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	var split func(stmts ...*syntax.Stmt) []*syntax.Stmt
	split = func(stmts ...*syntax.Stmt) (all []*syntax.Stmt) {
		for _, stmt := range stmts {
			// After a test, "&&" is an "if".
			if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt && !stmt.Background && !isCondition.MatchString(format(chain.X)) {
				all = append(all, split(chain.X, chain.Y)...)
			} else {
				all = append(all, stmt)
			}
		}
		return all
	}
	return split(file.Stmts...), nil
}

var isCondition = regexp.MustCompile(`^(\[|test |! |grep |command -v )`)

func format(node syntax.Node) string {
	var out strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&out, node) // A Builder cannot fail.
	return strings.TrimSpace(out.String())
}

// commandsOf returns the words of each simple command in a statement, other than those that only give a value.
func commandsOf(stmt *syntax.Stmt) (commands [][]string) {
	syntax.Walk(stmt, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var args []string
			for _, word := range call.Args {
				if arg := format(word); len(args) > 0 || arg != "env" && !strings.Contains(arg, "=") {
					args = append(args, strings.Trim(arg, `"'`))
				}
			}
			if len(args) > 0 {
				commands = append(commands, args)
			}
		}
		_, substitutes := node.(*syntax.CmdSubst)
		return !substitutes
	})
	return commands
}

// roleOf also returns the language whose tests the statement runs.
func roleOf(stmt *syntax.Stmt) (highest role, language *lang.Language) {
	line := format(stmt)
	for _, args := range commandsOf(stmt) {
		command, r := strings.Join(args, " "), prepares
		at := slices.IndexFunc(rules(), func(r rule) bool { return r.pattern.MatchString(command) })
		switch name := path.Base(args[0]); {
		case slices.Contains(stateCommands, args[0]):
			r = state
		case slices.Contains([]string{"echo", "printf", "cat", "tee", "head", "tail", "grep"}, name):
			if !writesFile.MatchString(line) {
				r = needless
			}
		case publishesToo.MatchString(command), publishes.MatchString(command) && (at < 0 || rules()[at].role != tests):
			r = forbidden
		case at >= 0:
			if r = rules()[at].role; r == tests {
				language = rules()[at].language
			}
		}
		highest = max(highest, r)
	}
	if anyMark.MatchString(line) || substitutesForbidden(stmt) {
		return forbidden, nil
	}
	if highest == prepares && waits.MatchString(line) { // Services are ready before any command starts.
		return needless, nil
	}
	return highest, language
}

func substitutesForbidden(stmt *syntax.Stmt) (found bool) {
	syntax.Walk(stmt, func(node syntax.Node) bool {
		if substitution, ok := node.(*syntax.CmdSubst); ok {
			for _, inner := range substitution.Stmts {
				r, _ := roleOf(inner)
				found = found || r == forbidden
			}
			return false
		}
		return true
	})
	return found
}

var (
	waits      = regexp.MustCompile(`\b(until|while|for) .*\bsleep |\bwait-(on|for)|\bdockerize `)
	writesFile = regexp.MustCompile(`(>>?|\btee( -a)?) ?"?[\w./~]|> ?"?\$\{?(HOME|PWD|GITHUB_WORKSPACE)`)
	// publishesToo tells "make test deploy" from "pytest tests/deploy".
	publishesToo = regexp.MustCompile(`(^| )[^-\s]\S* (\S+:)?(deploy|publish|release|upload)\w*( |$)`)
)

var needlessEnv = sync.OnceValue(func() *regexp.Regexp {
	patterns := languages.Collect(func(l *lang.Language) []string { return slices.DeleteFunc([]string{l.CI.NeedlessEnv}, lang.Named("")) })
	return regexp.MustCompile(`^(?:` + strings.Join(patterns, "|") + `)`)
})

// isUsable reports whether a NAME=value pair belongs in a sandbox.
func isUsable(pair string) bool {
	return config.CheckVariable(variableName(pair)) == nil && !anyMark.MatchString(pair) && !needlessEnv().MatchString(pair)
}
