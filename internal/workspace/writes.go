package workspace

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/samber/lo"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agentfix/agentfix/sandbox"
)

var (
	interpreter = regexp.MustCompile(`^(python[\d.]*|node|ruby|perl|php)$`)
	writingCode = regexp.MustCompile(`(?i)write|put_contents|appendFile`)
	inPlace     = regexp.MustCompile(`^(-[a-zA-Z]*i|--in-place)`)
	quotedPath  = regexp.MustCompile(`["']([\w@+./-]+)\\?["']`)
	patchedPath = regexp.MustCompile(`(?m)^\+\+\+ (?:b/)?(\S+)`)
	globMark    = regexp.MustCompile(`[*?\[\]{}\\]`)
)

// Exec runs a command, and notes the files that it sets out to write.
func (w *Workspace) Exec(ctx context.Context, command sandbox.Command) (sandbox.Exit, error) {
	w.writes.add(writesOf(command))
	return w.Sandbox.Exec(ctx, command)
}

// namedWrites are globs for the files that a workspace's user wrote by name, unlike those that a build or a test wrote.
type namedWrites struct {
	mu    sync.Mutex
	globs []string
}

func (t *namedWrites) add(globs []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.globs = lo.Union(t.globs, globs)
}

func (t *namedWrites) has(name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// writeFinder reads one script.
type writeFinder struct {
	script string
	env    []string
	// dir is where the last cd led.
	dir   string
	globs []string
}

func writesOf(command sandbox.Command) []string {
	script, err := syntax.NewParser().Parse(strings.NewReader(command.Script), "")
	if err != nil {
		return nil
	}
	t := writeFinder{script: command.Script, env: command.Env, dir: Dir}
	syntax.Walk(script, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			t.read(statement)
		}
		return true
	})
	return t.globs
}

func (t *writeFinder) read(statement *syntax.Stmt) {
	sources := []string{t.source(statement)}
	for _, redirect := range statement.Redirs {
		if slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrClob}, redirect.Op) {
			t.add(t.glob(redirect.Word.Parts, false))
		} else if redirect.Hdoc != nil {
			sources = append(sources, t.source(redirect.Hdoc))
		}
	}
	text := strings.Join(sources, "\n")
	t.addMatches(patchedPath, text)
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return
	}
	args := lo.Map(call.Args, func(word *syntax.Word, _ int) string { return t.glob(word.Parts, false) })
	switch program, last := path.Base(args[0]), args[len(args)-1]; {
	case program == "cd":
		t.dir = resolve(t.dir, last)
	case program == "cp", program == "mv", program == "install", program == "git" && slices.Contains(args, "mv"):
		t.add(last, last+"/**")
	case program == "tee", program == "touch", (program == "sed" || program == "perl") && slices.ContainsFunc(args, inPlace.MatchString):
		t.add(args[1:]...)
	case interpreter.MatchString(program) && writingCode.MatchString(text):
		t.addMatches(quotedPath, text)
	}
}

func (t *writeFinder) source(node syntax.Node) string {
	end := min(node.End().Offset(), uint(len(t.script)))
	return t.script[min(node.Pos().Offset(), end):end]
}

// glob spells a word with a wildcard for what only the shell knows.
func (t *writeFinder) glob(parts []syntax.WordPart, quoted bool) string {
	var glob strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if quoted {
				glob.WriteString(escapeGlob(part.Value))
			} else {
				glob.WriteString(part.Value)
			}
		case *syntax.SglQuoted:
			glob.WriteString(escapeGlob(part.Value))
		case *syntax.DblQuoted:
			glob.WriteString(t.glob(part.Parts, true))
		default:
			glob.WriteString(t.variable(t.source(part)))
		}
	}
	return glob.String()
}

func (t *writeFinder) variable(reference string) string {
	for _, pair := range append([]string{"PWD=" + t.dir}, t.env...) {
		if name, value, _ := strings.Cut(pair, "="); reference == "$"+name {
			return escapeGlob(value)
		}
	}
	return "*"
}

func escapeGlob(text string) string { return globMark.ReplaceAllString(text, `\$0`) }

func (t *writeFinder) addMatches(pattern *regexp.Regexp, text string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		t.add(escapeGlob(match[1]))
	}
}

func (t *writeFinder) add(globs ...string) {
	for _, glob := range globs {
		// A subshell may have left its directory again.
		for _, dir := range []string{Dir, t.dir} {
			inside, ok := strings.CutPrefix(resolve(dir, glob), Dir+"/")
			if ok && strings.Trim(inside, "*/") != "" && doublestar.ValidatePattern(inside) {
				t.globs = append(t.globs, inside)
			}
		}
	}
}

func resolve(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}
