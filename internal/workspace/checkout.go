package workspace

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/outbuf"
	"github.com/agentfix/agentfix/sandbox"
)

//go:embed checkout.bash
var checkoutScript string

//go:embed lfs.bash
var lfsScript string

//go:embed setup.bash
var setupScript string

// callScript runs a function of checkout.bash or setup.bash, and returns what it printed on standard error.
// All that comes back from it is untrusted.
func (w *Workspace) callScript(ctx context.Context, function string, stdin io.Reader, stdout io.Writer) (string, error) {
	log := newLog()
	exit, err := w.Sandbox.Exec(ctx, sandbox.Command{
		Script: lfsScript + checkoutScript + setupScript + function,
		Env: []string{
			"AGENTFIX_COMMIT=" + w.state.Commit, "AGENTFIX_BRANCH=" + w.source.BaseBranch,
			"AGENTFIX_OBJECTS=" + objectsDir, "AGENTFIX_LFS=" + lfsDir, "AGENTFIX_ATTRIBUTES=" + git.RawAttributes,
		},
		Stdin: stdin, Stdout: stdout, Stderr: log, Timeout: 10 * time.Minute,
	})
	switch {
	case err != nil:
		return "", fmt.Errorf("using the checkout: %w", err)
	case exit.Code == 127:
		return "", &task.Problem{Reason: "The sandbox lacks git or tar.", Remedy: "Install both, or use an image that has them.", Log: markup.Tail(log.String(), maxLog)}
	case exit.Code != 0:
		return "", &task.Problem{
			Reason: strings.TrimSpace("The files in the sandbox could not be read or written. " + exit.Limit),
			Remedy: "Stop background processes, free some space, and make the repository and the home directory writable.",
			Log:    markup.Tail(log.String(), maxLog),
		}
	}
	return markup.Tail(log.String(), maxLog), nil
}

// moveTo changes the files, and the checkout's HEAD, to a commit.
func (w *Workspace) moveTo(ctx context.Context, commit string) error {
	cutOff, err := os.ReadFile(filepath.Join(w.source.Repo.Dir, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	stdin := bytes.NewReader(slices.Concat(cutOff, []byte{0}, w.source.tags))
	if _, err := w.callScript(ctx, fmt.Sprintf("move_to %q %q", commit, w.source.Base), stdin, io.Discard); err != nil {
		return err
	}
	changes, err := w.source.Repo.Changes(ctx, w.state.Commit, commit)
	if err != nil {
		return err
	}
	for _, change := range changes {
		w.state.Residue = w.state.Residue.without(change.Path)
	}
	w.state.Commit = commit
	if slices.ContainsFunc(changes, func(change git.Change) bool { return isAttributes(change.Path) }) {
		_, err = w.callScript(ctx, "renew_line_endings", nil, io.Discard)
	}
	return err
}

// restore undoes what setup did to tracked files.
func (w *Workspace) restore(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	for _, path := range paths {
		w.state.Residue = w.state.Residue.without(path)
	}
	_, err := w.callScript(ctx, "restore", pathList("", paths), io.Discard)
	return err
}

func pathList(prefix string, paths []string) io.Reader {
	return strings.NewReader(prefix + strings.Join(paths, "\x00"+prefix) + "\x00")
}

// listing sorts the paths that may differ from the commit. A directory's ends in a slash.
type listing struct {
	deleted, modified, added, ignored []string
	// submodules were changed inside, or are gone.
	submodules []string
	// unreachable are tracked files in a directory that cannot be read.
	unreachable []string
	// flooded means that the new files were too many to list.
	flooded bool
}

func (w *Workspace) listChanges(ctx context.Context, start git.FS) (listing, error) {
	out := outbuf.Capped{Max: maxListingSize}
	log, err := w.callScript(ctx, "list_changes --untracked-files=all --ignored=matching", nil, &out)
	list := listing{flooded: out.Overflowed}
	if err == nil && list.flooded {
		out = outbuf.Capped{Max: maxListingSize}
		log, err = w.callScript(ctx, "list_changes --untracked-files=no", nil, &out)
	}
	if err != nil {
		return listing{}, err
	}
	for row := range strings.Lines(log) {
		// Git passes over a tracked file that it cannot reach, and with it any edit.
		if name, denied := strings.CutSuffix(strings.TrimSpace(row), ": Permission denied"); denied && !strings.HasPrefix(row, "warning:") {
			list.unreachable = append(list.unreachable, name)
		}
	}
	for row := range strings.SplitSeq(out.String(), "\x00") {
		if len(row) < len("XY p") {
			continue
		}
		status, path := row[:2], row[3:]
		entry, err := start.Entry(path)
		switch {
		case err != nil:
			return listing{}, err
		case entry.Mode == git.ModeSubmodule:
			list.submodules = append(list.submodules, path)
		case entry.Mode != git.ModeAbsent && status[1] == 'D':
			list.deleted = append(list.deleted, path)
		case entry.Mode != git.ModeAbsent:
			list.modified = append(list.modified, path)
		case status == "!!":
			list.ignored = append(list.ignored, path)
		default:
			list.added = append(list.added, path)
		}
	}
	return list, nil
}
