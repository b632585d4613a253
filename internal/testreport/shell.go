package testreport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// leniency is what a script makes of the failures within a statement.
type leniency int

const (
	// strict counts a failure that the shell passes over.
	strict leniency = iota
	// tested is the condition of an if or a loop, or follows "!".
	tested
	// excused comes before "|| true" and the like.
	excused
)

// position is where a statement stands in its script.
type position struct {
	leniency leniency
	// seen is set when something receives the statement's status, and guard when that is a "&&".
	seen, guard bool
	// optional is set when the script may well not come here.
	optional  bool
	condition bool
	// pipe is the pipeline that the statement is a command of. writer is set within all but the last of those.
	pipe   *syntax.Stmt
	writer bool
}

// outline finds the steps of one script, and the places that need a runner's true status.
type outline struct {
	functions map[string]*syntax.Stmt
	// entered guards against recursion.
	entered map[string]bool
	// waits is set when background commands are steps that the script waits for, and not servers.
	waits bool

	steps      map[*syntax.Stmt]position
	needStatus map[*syntax.Stmt]bool
	retries    map[*syntax.Stmt]bool
}

func newOutline(file *syntax.File, at position) *outline {
	o := &outline{
		functions: map[string]*syntax.Stmt{}, entered: map[string]bool{},
		steps: map[*syntax.Stmt]position{}, needStatus: map[*syntax.Stmt]bool{}, retries: map[*syntax.Stmt]bool{},
		waits: calls(file, "wait") && !expands(file, "!") && !calls(file, "kill", "pkill", "killall", "jobs", "trap"),
	}
	contains(file, func(decl *syntax.FuncDecl) bool {
		if decl.Name != nil {
			o.functions[decl.Name.Value] = decl.Body
		}
		return false
	})
	o.list(file.Stmts, at)
	return o
}

func (o *outline) list(stmts []*syntax.Stmt, outer position) {
	for i, stmt := range stmts {
		at := outer
		at.pipe = nil
		if i+1 < len(stmts) {
			at.seen, at.guard = usesStatus(stmts[i+1], "?"), false
			if usesStatus(stmts[i+1], "PIPESTATUS") {
				at.leniency = excused
			}
		}
		o.statement(stmt, at)
	}
}

func (o *outline) statement(stmt *syntax.Stmt, at position) {
	if stmt.Background && !o.waits {
		return
	}
	at.seen = at.seen && !stmt.Background
	if stmt.Negated {
		at.leniency, at.seen = max(at.leniency, tested), true
		o.needStatus[stmt] = !at.condition && !isPipe(stmt) && o.role(stmt, false) == code
	}
	branch := at
	branch.optional = true
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr, *syntax.TestClause:
		o.simple(stmt, at)
	case *syntax.TimeClause:
		// To sh, time is a program, so nothing may come between it and its arguments.
		if cmd.Stmt != nil && program(cmd.Stmt) != "" {
			o.simple(stmt, at)
		} else if cmd.Stmt != nil {
			o.statement(cmd.Stmt, at)
		}
	case *syntax.BinaryCmd:
		o.binary(stmt, cmd, at)
	case *syntax.Block:
		o.list(cmd.Stmts, at)
	case *syntax.Subshell:
		o.list(cmd.Stmts, at)
		if exitsOrFails(stmt) {
			o.simple(stmt, at)
		}
	case *syntax.IfClause:
		for clause := cmd; clause != nil; clause = clause.Else {
			o.list(clause.Cond, asCondition(branch))
			o.list(clause.Then, branch)
		}
	case *syntax.CaseClause:
		for _, item := range cmd.Items {
			o.list(item.Stmts, branch)
		}
	case *syntax.WhileClause:
		o.list(cmd.Cond, asCondition(branch))
		branch.seen = false
		o.list(cmd.Do, branch)
	case *syntax.ForClause:
		branch.seen = false
		o.list(cmd.Do, branch)
	}
}

func asCondition(at position) position {
	at.leniency, at.seen, at.condition = max(at.leniency, tested), true, true
	return at
}

func (o *outline) simple(stmt *syntax.Stmt, at position) {
	// A step of a function that is called twice gets the milder treatment. Each call is a step too.
	if earlier, ok := o.steps[stmt]; ok {
		if earlier.leniency >= at.leniency && (earlier.seen || !at.seen) {
			return
		}
		at.leniency, at.seen = max(at.leniency, earlier.leniency), at.seen || earlier.seen
	}
	o.steps[stmt] = at
	if name := program(stmt); o.functions[name] != nil && !o.entered[name] {
		o.entered[name] = true
		at.optional, at.seen = true, true
		o.statement(o.functions[name], at)
		o.entered[name] = false
	}
}

func isPipe(stmt *syntax.Stmt) bool {
	cmd, ok := stmt.Cmd.(*syntax.BinaryCmd)
	return ok && (cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll)
}

func (o *outline) binary(stmt *syntax.Stmt, cmd *syntax.BinaryCmd, at position) {
	left, right := at, at
	switch cmd.Op {
	case syntax.AndStmt:
		left.guard = true
	case syntax.OrStmt:
		// Within a pipe's writer, neither an exit nor a variable reaches the script.
		left.seen, right.optional = !at.writer, true
		if !o.exitsOrFails(cmd.Y) && !recordsFailure(cmd.Y) {
			left.leniency = excused
		}
		if !o.exitsOrFails(cmd.Y) && o.role(cmd.Y, false) == code {
			o.retries[cmd.Y] = true
			o.needStatus[cmd.X] = !isPipe(cmd.X)
		}
	default:
		left.pipe, right.pipe = cmp.Or(at.pipe, stmt), cmp.Or(at.pipe, stmt)
		left.seen, left.guard, left.writer = false, false, true
		// "if ./test | tee log" means to test ./test.
		searched := isPipe(cmd.X) && calls(cmd.X, searches...)
		if at.leniency == tested && !at.writer && slices.Contains(displays, program(cmd.Y)) && !searched {
			left.leniency = strict
		}
	}
	o.statement(cmd.X, left)
	o.statement(cmd.Y, right)
}

func (o *outline) exitsOrFails(stmt *syntax.Stmt) bool {
	body := o.functions[program(stmt)]
	return exitsOrFails(stmt) || body != nil && exitsOrFails(body)
}

// role is the most significant of the commands in a statement.
func (o *outline) role(stmt *syntax.Stmt, inPipe bool) role {
	most, visited := housekeeping, map[string]bool{}
	var visit func(syntax.Node) bool
	visit = func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.TestClause:
			most = max(most, comparison)
			return false
		case *syntax.CallExpr:
			if len(node.Args) == 0 {
				// An assignment has the status of the command that it captures.
				if contains(node, func(call *syntax.CallExpr) bool {
					return len(call.Args) > 0 && roleOfCall(arguments(call), true) == code
				}) {
					most = code
				}
			} else if name := node.Args[0].Lit(); o.functions[name] == nil {
				most = max(most, roleOfCall(arguments(node), inPipe))
			} else if !visited[name] {
				visited[name] = true
				syntax.Walk(o.functions[name], visit)
			}
			return false
		}
		return true
	}
	syntax.Walk(stmt, visit)
	return most
}

// span is the text of a statement without its "!", its "&" and the bodies of its here-documents.
func span(stmt *syntax.Stmt) (start, end int) {
	start = int(stmt.Pos().Offset())
	end = start
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		start, _ = span(cmd.X)
		_, end = span(cmd.Y)
	case *syntax.TimeClause:
		start, end = int(cmd.Pos().Offset()), int(cmd.End().Offset())
		if cmd.Stmt != nil {
			_, end = span(cmd.Stmt)
		}
	default:
		start, end = int(cmd.Pos().Offset()), int(cmd.End().Offset())
	}
	for _, redirect := range stmt.Redirs {
		start, end = min(start, int(redirect.Pos().Offset())), max(end, int(redirect.Word.End().Offset()))
	}
	return start, end
}

// inOrder lists statements as they stand in the script.
func inOrder[V any](set map[*syntax.Stmt]V) []*syntax.Stmt {
	return slices.SortedFunc(maps.Keys(set), func(a, b *syntax.Stmt) int { return cmp.Compare(a.Pos().Offset(), b.Pos().Offset()) })
}

// stepName names a step for a reader.
func stepName(text string) string {
	const maxRunes = 80
	runes := []rune(strings.Join(strings.Fields(strings.NewReplacer("\\\n", " ", "`", "'").Replace(text)), " "))
	if len(runes) > maxRunes {
		runes = append(runes[:maxRunes], '…')
	}
	return fmt.Sprintf("the step `%s`", string(runes))
}
