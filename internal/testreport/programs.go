package testreport

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// role is what a command's failure says about the project.
type role int

const (
	// housekeeping says nothing.
	housekeeping role = iota
	// comparison runs none of the project's code, but may judge its output.
	comparison
	// code may run the project's code or tests. Every unknown program does.
	code
)

var (
	// displays pass their input on, and succeed whatever it is.
	displays             = strings.Fields("cat tee tail head sed sort uniq cut tr wc ts column fold nl")
	housekeepingPrograms = slices.Concat(displays, strings.Fields(`: true echo printf yes rm rmdir mkdir mktemp cp mv ln touch chmod chown
		ls pwd date sleep kill pkill killall which type hash basename dirname readlink realpath uname nproc id whoami hostname
		printenv seq df du free ps stat file tput clear sync git tar gzip gunzip unzip expr let
		cd pushd popd set unset shopt export readonly local ulimit umask trap wait read shift getopts alias exec exit return break continue`))
	comparisons = strings.Fields("false test [ diff cmp")
	searches    = strings.Fields("grep egrep fgrep")
	// launchers run their arguments, in this file system.
	launchers = strings.Fields("env exec time timeout nice xargs find cross-env")

	shellName   = regexp.MustCompile(`(^|/)(ba|da)?sh$`)
	scriptFlag  = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	quietSearch = regexp.MustCompile(`^-[a-zA-Z]*q`)
)

// arguments has an empty string for each word that is not plain text.
func arguments(call *syntax.CallExpr) []string {
	args := make([]string, len(call.Args))
	for i, word := range call.Args {
		args[i] = word.Lit()
	}
	return args
}

// program names what a statement runs, if it is a simple command.
func program(stmt *syntax.Stmt) string {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}

func roleOfCall(args []string, inPipe bool) role {
	name := args[0]
	if dir := path.Dir(name); dir == "/bin" || dir == "/usr/bin" {
		name = path.Base(name)
	}
	has := func(words ...string) bool {
		return slices.ContainsFunc(args[1:], func(arg string) bool { return slices.Contains(words, arg) })
	}
	switch {
	case name == "git" && has("--exit-code", "--quiet", "--check") && has("diff"), slices.Contains(comparisons, name):
		return comparison
	case slices.Contains(searches, name):
		if inPipe && !slices.ContainsFunc(args, quietSearch.MatchString) {
			return housekeeping
		}
		return comparison
	case slices.Contains(housekeepingPrograms, name), name == "command" && has("-v", "-V"), name == "find" && (!has("-exec", "-execdir") || has("rm")),
		name == "xargs" && has("rm", "kill"), len(args) == 2 && has("--version"):
		return housekeeping
	case (name == "." || name == "source") && len(args) > 1 && args[1] != "" && !strings.Contains(args[1], "test"):
		return housekeeping
	}
	return code
}

// startsShell finds the argument that may start a shell on a script: one given with -c or, if files is set, in a file.
func startsShell(args []string, files bool) (index int, found bool) {
	for i, arg := range args {
		if shellName.MatchString(arg) && i+1 < len(args) {
			return i, slices.ContainsFunc(args[i+1:], scriptFlag.MatchString) || files && i == 0 && !slices.Contains(args, "")
		}
		if !slices.Contains(launchers, args[0]) {
			break
		}
	}
	return 0, files && strings.Contains(args[0], "/") && !path.IsAbs(args[0])
}

// contains reports whether a node, or one within it, matches.
func contains[N syntax.Node](root syntax.Node, match func(N) bool) (found bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if n, ok := node.(N); ok && match(n) {
			found = true
		}
		return !found
	})
	return found
}

func calls(root syntax.Node, programs ...string) bool {
	return contains(root, func(stmt *syntax.Stmt) bool { return slices.Contains(programs, program(stmt)) })
}

func expands(root syntax.Node, name string) bool {
	return contains(root, func(exp *syntax.ParamExp) bool { return exp.Param != nil && exp.Param.Value == name })
}

// usesStatus reports whether a statement uses a status of the one before it, for more than printing it.
func usesStatus(stmt *syntax.Stmt, status string) bool {
	return program(stmt) != "echo" && program(stmt) != "printf" && expands(stmt, status)
}

// exitsOrFails reports whether what follows || ends the script or fails.
func exitsOrFails(stmt *syntax.Stmt) bool {
	return contains(stmt, func(call *syntax.CallExpr) bool {
		args := arguments(call)
		return len(args) > 0 && slices.Contains([]string{"exit", "return", "false", "die"}, args[0]) && args[len(args)-1] != "0"
	})
}

// recordsFailure reports whether what follows || notes the failure in a variable, rather than excusing it.
func recordsFailure(stmt *syntax.Stmt) bool {
	return contains(stmt, func(call *syntax.CallExpr) bool { return len(call.Args) == 0 }) ||
		contains(stmt, func(*syntax.ArithmCmd) bool { return true })
}
