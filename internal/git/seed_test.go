package git_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/git"
)

func TestSeedLinksCachedHistoryWhileTheCheckoutBuildsOnIt(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	inCheckout := func(args ...string) string {
		out, err := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=a", "-c", "user.email=a@example.test"}, args...)...).Output()
		check(err)
		return strings.TrimSpace(string(out))
	}
	inCheckout("init")
	cache, err := git.Init(t.Context(), t.TempDir())
	check(err)
	commitAndSeed := func(args ...string) (string, *git.Repo) {
		inCheckout(append([]string{"commit", "--allow-empty"}, args...)...)
		repo, err := git.Init(t.Context(), t.TempDir())
		check(err)
		check(repo.Seed(t.Context(), git.Checkout{Root: dir}, cache))
		return inCheckout("rev-parse", "HEAD"), repo
	}
	first, one := commitAndSeed("-m", "First")
	second, two := commitAndSeed("-m", "Second")
	fileIn := func(repo *git.Repo) os.FileInfo {
		info, err := os.Stat(filepath.Join(repo.ObjectsDir(), first[:2], first[2:]))
		check(err)
		return info
	}
	if !os.SameFile(fileIn(one), fileIn(two)) || !two.Has(t.Context(), second) {
		t.Error("the second repository does not build on the files of the first")
	}
	amended, three := commitAndSeed("--amend", "-m", "Amended")
	if !three.Has(t.Context(), amended) || three.Has(t.Context(), second) || cache.Has(t.Context(), second) {
		t.Error("the amended commit has not taken the place of the second")
	}
}
