package git

import (
	"context"
	"os"
	"path/filepath"
)

// Fetched returns the commit that the branch was at when it was last fetched, or nothing.
func (r *Repo) Fetched(ctx context.Context, branch string) string {
	commit, _ := r.resolve(ctx, flatRef("fetched", "refs/heads/"+branch)) // it has never been
	return commit
}

// FetchCommit brings a commit that may be on no branch any more. A remote can refuse that.
func (r *Repo) FetchCommit(ctx context.Context, remote Remote, commit string) error {
	_, err := r.fetch(ctx, remote, nil, []string{commit})
	return err
}

// Contains is IsAncestor for a commit that the repository may lack.
func (r *Repo) Contains(ctx context.Context, tip, commit string) (bool, error) {
	if commit == tip {
		return true, nil
	}
	if commit == "" || !r.Has(ctx, commit) {
		return false, ctx.Err()
	}
	return r.IsAncestor(ctx, commit, tip)
}

func (r *Repo) staleFile() string { return filepath.Join(r.Dir, "agentfix-stale") }

// MarkStale records that the repository holds history which its remote has dropped.
func (r *Repo) MarkStale() error { return os.WriteFile(r.staleFile(), nil, 0o600) }

// IsStale reports whether MarkStale has been called.
func (r *Repo) IsStale() bool {
	_, err := os.Stat(r.staleFile())
	return err == nil
}
