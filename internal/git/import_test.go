package git_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/git/gittest"
)

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=maintainer", "GIT_AUTHOR_EMAIL=m@example.com", "GIT_COMMITTER_NAME=maintainer", "GIT_COMMITTER_EMAIL=m@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestImportReadsACheckoutWithoutChangingIt(t *testing.T) {
	dir := t.TempDir()
	head := shell(t, dir, `git init -q -b main; mkdir sub; echo 1 | tee a gone sub/b >/dev/null; printf 'ignored\n/.env\n' >.gitignore
		git add .; git commit -qm one; git rev-parse HEAD`)
	repo := must(git.Init(t.Context(), t.TempDir()))
	equal(t, must(repo.Import(t.Context(), dir, true)), head)

	shell(t, dir, `echo 2 >a; rm gone; echo 3 >staged; git add staged; echo 4 >new; echo key | tee ignored .env sub/.env .env.local`)
	const state = `find . -type f -exec cksum {} + | sort`
	before := shell(t, dir, state)
	equal(t, must(repo.Import(t.Context(), dir, false)), head)
	commit := must(repo.Import(t.Context(), dir+"/sub", true))
	equal(t, gittest.Read(t, repo, commit), files{".gitignore": "ignored\n/.env\n", "a": "2\n", "sub/b": "1\n", "staged": "3\n", "new": "4\n"})
	equal(t, must(repo.MergeBase(t.Context(), commit, head)), head)
	equal(t, shell(t, dir, state), before)
}

func TestImportTakesAPartialCloneAsFarBackAsItsUpstream(t *testing.T) {
	dir := t.TempDir()
	upstream := shell(t, dir, `git init -q -b main full; cd full; for n in 1 2; do echo $n >a; git add a; git commit -qm $n; done
		git config uploadpack.allowFilter true; git clone -q --filter=blob:none "file://$PWD" ../partial; git rev-parse HEAD`)
	head := shell(t, dir, `rm -rf full; cd partial; echo 3 >a; git commit -qam mine; git rev-parse HEAD`)
	repo := must(git.Init(t.Context(), t.TempDir()))
	equal(t, must(repo.Import(t.Context(), dir+"/partial", true)), head)
	equal(t, gittest.Read(t, repo, upstream), files{"a": "2\n"})
}

func TestImportTakesShallowClonesAndWorktrees(t *testing.T) {
	dir := t.TempDir()
	head := shell(t, dir, `git init -q -b main full; cd full; for n in 1 2; do echo $n >a; git add a; git commit -qm $n; done
		git clone -q --depth 1 "file://$PWD" ../shallow; git worktree add -q --detach ../linked; git rev-parse HEAD`)
	for _, name := range []string{"shallow", "linked"} {
		repo := must(git.Init(t.Context(), t.TempDir()))
		equal(t, must(repo.Import(t.Context(), dir+"/"+name, true)), head)
	}
}

func TestImportNamesWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	repo := must(git.Init(t.Context(), t.TempDir()))
	if _, err := repo.Import(t.Context(), dir, true); err == nil || !strings.Contains(err.Error(), "not a git checkout") {
		t.Errorf("plain directory: %v", err)
	}
	shell(t, dir, "git init -q -b main")
	if _, err := repo.Import(t.Context(), dir, true); err == nil || !strings.Contains(err.Error(), "no commit yet") {
		t.Errorf("empty repository: %v", err)
	}
}
