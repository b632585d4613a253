package testreport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang/scan"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxScriptBytes leaves room for a watched script to be one argument of a program.
	maxScriptBytes   = 32 << 10
	maxArgumentBytes = 120 << 10
	maxSteps         = 1 << 20
)

// step is one simple command of a script.
type step struct {
	name string
	// script numbers the script that holds the step, and group is the first step of its pipeline.
	script, group int
	// counts is set when the shell passes over the step's failure, and it is a failure all the same.
	counts bool
	// passedOver is set where counts would be, for a step of a script file.
	passedOver bool
	// inFile is set for a step of a script file, which is its own judge.
	inFile                 bool
	excused, piped, writer bool
	// expected is set for a step that runs whenever nothing fails.
	expected bool
}

// stepWatcher makes scripts tell the event log of their steps. A script's exit status is only
// that of its last command, so "./test | tee log" or a loop can succeed over a failure.
// Each step keeps its own text and status, so the script decides what it would have.
type stepWatcher struct {
	dir     string
	plain   bool
	steps   []step
	scripts int
}

// watchScript is for the command itself, an npm script, a recipe or the argument of "sh -c".
func (w *stepWatcher) watchScript(text string, isExcused bool) string {
	at := position{seen: true}
	if isExcused {
		at.leniency = excused
	}
	return w.watch(text, at, false)
}

func parseShell(text string) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(text), "")
}

// watch returns the script with its steps watched. A script file may be a test that expects failures, so
// none that it passes over counts. It is watched so that it goes on after a runner that only writes XML.
func (w *stepWatcher) watch(text string, at position, inFile bool) string {
	if len(text) > maxScriptBytes || len(w.steps) > maxSteps {
		return text
	}
	file, err := parseShell(text)
	if err != nil {
		return text
	}
	w.scripts++
	outline, edits := newOutline(file, at), &insertions{}
	groups := map[*syntax.Stmt]int{}
	for _, stmt := range inOrder(outline.steps) {
		at := outline.steps[stmt]
		if _, known := groups[at.pipe]; !known || at.pipe == nil {
			groups[at.pipe] = len(w.steps)
		}
		start, end := span(stmt)
		w.addStep(edits, outline, stmt, step{name: stepName(text[start:end]), script: w.scripts, group: groups[at.pipe], inFile: inFile})
	}
	for i, stmt := range inOrder(outline.needStatus) {
		if outline.needStatus[stmt] && !w.plain {
			edits.around(stmt, 1, "{ "+hookCall("agentfix_hold", i)+" && :; ", "; "+hookCall("agentfix_reveal", i)+"; }")
		}
	}
	for _, stmt := range inOrder(outline.retries) {
		if !w.plain && !stmt.Negated {
			edits.around(stmt, 2, "{ "+hookCall("agentfix_note", "retry")+" && :; ", "; "+hookCall("agentfix_note", "retried")+"; }")
		}
	}
	if len(edits.list) == 0 {
		return text
	}
	prelude := fmt.Sprintf("agentfix_hooks=%s; . %[1]s/steps/functions.sh; ", w.dir)
	if inFile {
		prelude += renameSource(edits, file)
	}
	watched := prelude + edits.apply(text)
	if _, err := parseShell(watched); err != nil || len(watched) > maxArgumentBytes {
		return text
	}
	return watched
}

// hookCall calls one of the hooks' functions with the last status, out of the sight of "set -x".
func hookCall[T int | string](function string, argument T) string {
	return fmt.Sprintf("{ %s $? %v; } 2>/dev/null", function, argument)
}

func (w *stepWatcher) addStep(edits *insertions, outline *outline, stmt *syntax.Stmt, s step) {
	at := outline.steps[stmt]
	role := outline.role(stmt, at.pipe != nil)
	_, isSubshell := stmt.Cmd.(*syntax.Subshell)
	if isSubshell {
		// What it runs has steps of its own. This one is for its exit.
		role = comparison
	}
	s.counts = !s.inFile && !at.seen && at.leniency == strict && (role == code || role == comparison && !at.guard)
	s.passedOver = s.inFile && !at.seen && at.leniency == strict && role == code
	s.excused, s.writer, s.expected = at.leniency == excused, at.writer, role == code && !at.optional
	s.piped = at.pipe != nil
	// Any command of ours would overwrite PIPESTATUS.
	if role != code && !s.counts || expands(stmt, "PIPESTATUS") || expands(stmt, "_") {
		return
	}
	name := program(stmt)
	inShell := isSubshell || outline.functions[name] != nil || name == "." || name == "source" || name == "eval"
	open, join := "{ ", " || "
	if role == code {
		open += hookCall("agentfix_begin", len(w.steps)) + " && :; "
	}
	if inShell {
		// Before "||", set -e would be off for all that the step runs.
		join = "; "
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && !inShell {
		if at.leniency != strict || s.inFile {
			open += "AGENTFIX_EXCUSED=1 "
		}
		if i, found := startsShell(arguments(call), !w.plain && !s.inFile); found {
			edits.insert(int(call.Args[i].Pos().Offset()), w.dir+"/watch ")
		}
	}
	edits.around(stmt, 0, open, join+hookCall("agentfix_end", len(w.steps))+"; }")
	w.steps = append(w.steps, s)
}

// renameSource stands in for BASH_SOURCE, which is empty for a script that is given as an argument.
func renameSource(edits *insertions, file *syntax.File) (prelude string) {
	contains(file, func(exp *syntax.ParamExp) bool {
		if exp.Param != nil && exp.Param.Value == "BASH_SOURCE" {
			edits.insert(int(exp.Param.Pos().Offset()), "agentfix_")
			prelude = "agentfix_BASH_SOURCE=$0; "
		}
		return false
	})
	return prelude
}

// insertions add text to a script, and leave its own words and lines as they are.
type insertions struct{ list []insertion }

type insertion struct {
	scan.Edit
	// order sorts those at one offset, so that brackets nest.
	order int
}

func (e *insertions) insert(offset int, text string) {
	e.list = append(e.list, insertion{scan.Insert(offset, text), 0})
}

// around brackets a statement. Of two pairs around the same text, the higher layer is outside.
func (e *insertions) around(stmt *syntax.Stmt, layer int, before, after string) {
	const layers, closing = 4, -8 * maxScriptBytes
	start, end := span(stmt)
	size := (end-start)*layers + layer + 1
	e.list = append(e.list, insertion{scan.Insert(start, before), -size}, insertion{scan.Insert(end, after), closing + size})
}

func (e *insertions) apply(text string) string {
	slices.SortFunc(e.list, func(a, b insertion) int { return a.order - b.order })
	edits := make([]scan.Edit, len(e.list))
	for i, added := range e.list {
		edits[i] = added.Edit
	}
	return scan.Apply(text, edits)
}
