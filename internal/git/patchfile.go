package git

import (
	"context"
	"io"
)

// StreamPatch writes what Patch returns, without holding it in memory.
func (r *Repo) StreamPatch(ctx context.Context, out io.Writer, from, to string) error {
	return r.runTo(ctx, out, call{args: []string{
		"diff-tree", "-r", "--no-renames", "--ignore-submodules=none", "--patch", "--binary", "--end-of-options", from, to,
	}})
}
