package git

import (
	"bytes"
	"context"
	"io"
)

// StreamPatch writes what Patch returns, without holding it in memory.
func (r *Repo) StreamPatch(ctx context.Context, out io.Writer, from, to string) error {
	var stderr bytes.Buffer
	cmd := r.command(ctx, call{args: []string{
		"diff-tree", "-r", "--no-renames", "--ignore-submodules=none", "--patch", "--binary", "--end-of-options", from, to,
	}})
	cmd.Stdout, cmd.Stderr = out, &stderr
	return explain(ctx, "diff-tree", cmd.Run(), &stderr)
}
