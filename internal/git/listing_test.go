package git_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git/gittest"
)

func TestTreePastTheLimitsIsRefusedQuickly(t *testing.T) {
	t.Parallel()
	repo, base := gittest.New(t, files{"small": "x", "large": strings.Repeat("x", 1<<20)})
	for name, words := range (files{"small": "1000000 files", "large": "20 GiB"}) {
		// Four trees of 200 entries each describe 1.6 billion files.
		tree := shell(t, repo.Dir, fmt.Sprintf(`entry="100644 blob $(git rev-parse %s:%s)"
			for _ in 1 2 3 4; do tree=$(seq 200 | sed "s/^/$entry"$'\t'/ | git mktree); entry="040000 tree $tree"; done; echo $tree`, base, name))
		dir := filepath.Join(t.TempDir(), "files")
		var err error
		if name == "small" {
			_, err = repo.Entries(t.Context(), tree)
		} else {
			_, err = repo.Export(t.Context(), tree, dir)
		}
		if problem := (*task.Problem)(nil); !errors.As(err, &problem) || !strings.Contains(problem.Reason, words) {
			t.Errorf("got %v, want a problem about %s", err, words)
		}
		if _, err := os.Stat(dir); err == nil {
			t.Error("files were written")
		}
	}
}
