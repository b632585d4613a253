package source

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/outbuf"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	syntaxTimeout = 5 * time.Minute
	// maxReport bounds what is kept of the script's output.
	maxReport = 32 << 20
)

//go:embed syntax.bash
var syntaxScript string

// SyntaxError says why a file does not parse.
type SyntaxError struct{ Path, Message string }

// CheckSyntax has each file parsed in the sandbox, whose directory is the
// repository, by the project's own toolchain. No file is run. A file yields
// nothing if it is absent or a template, or if no checker is there that would be sure.
func CheckSyntax(ctx context.Context, box sandbox.Sandbox, paths []string) ([]SyntaxError, error) {
	var request strings.Builder
	asked := map[string]bool{}
	for _, name := range paths {
		checker := "script"
		if syntax := syntaxOf(name, ""); syntax != nil {
			checker = syntax.Checker
		} else if dataParsers[path.Ext(name)] != nil {
			checker = "data"
		} else if path.Ext(name) != "" {
			continue
		}
		if checker != "" && !asked[name] && !strings.Contains(name, "{{") {
			asked[name] = true
			request.WriteString(checker + "\x00" + name + "\x00")
		}
	}
	if len(asked) == 0 {
		return nil, nil
	}
	var script strings.Builder
	for _, syntax := range syntaxes {
		script.WriteString(syntax.Check)
	}
	report, log := outbuf.Capped{Max: maxReport}, outbuf.Capped{Max: maxReport}
	exit, err := box.Exec(ctx, sandbox.Command{
		Script: script.String() + syntaxScript,
		Stdin:  strings.NewReader(request.String()), Stdout: &report, Stderr: &log, Timeout: syntaxTimeout,
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("checking syntax: %w", err)
	case exit.TimedOut:
		return nil, fmt.Errorf("checking syntax took more than %s", syntaxTimeout)
	case exit.Code != 0:
		return nil, fmt.Errorf("checking syntax ended with status %d: %.500s", exit.Code, cmp.Or(exit.Limit, log.String()))
	case report.Overflowed:
		return nil, fmt.Errorf("checking syntax: the files hold more than %d MiB of data", maxReport>>20)
	}
	var found []SyntaxError
	for fields := strings.Split(report.String(), "\x00"); len(fields) > 2; fields = fields[2:] {
		name, message := fields[0], fields[1]
		if parser := dataParsers[path.Ext(name)]; parser != nil {
			message = dataError(parser, message)
		}
		if asked[name] && message != "" {
			found = append(found, SyntaxError{name, strings.ToValidUTF8(strings.TrimSpace(message), "")})
		}
	}
	return found, nil
}
