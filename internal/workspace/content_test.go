package workspace

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/git/gittest"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/localhub/hubtest"
)

const lfsAttributes = "*.bin filter=lfs diff=lfs merge=lfs -text\n"

// onHub moves the fixture to a private repository of a local GitHub.
func (f *fixture) onHub() (*localhub.Hub, *localhub.Repo) {
	hub := hubtest.New(f)
	repo := hub.CreateRepo(localhub.RepoSpec{Private: true})
	api := must(github.NewApp(hub.Settings())).Repo(repo.InstallationID(), repo.ID, repo.Owner(), repo.Name())
	f.Remote = git.Remote{URL: api.GitURL(), Token: api.Token}
	return hub, repo
}

func (f *fixture) push(repo *localhub.Repo, with files) {
	repo.Push("maintainer", localhub.Commit{Files: with})
	f.Base = must(f.Repo.Fetch(f.Context(), f.Remote, "main"))[0]
}

func TestLFSFilesHaveTheirContentAndAreNoPartOfAChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	hub, repo := f.onHub()
	pointer := repo.UploadLFS("first\n")
	f.push(repo, files{".gitattributes": lfsAttributes, "a.bin": pointer, "b.bin": repo.UploadLFS("old\n"), "c.bin": repo.UploadLFS("third\n"), "whole.bin": "whole\n"})
	f.Policy.SetupCommand = "git lfs pull || git lfs version; grep -q third c.bin"
	f.prepare()
	f.push(repo, files{"b.bin": repo.UploadLFS("new\n")})
	env := f.prepare()
	equal(t, env.Notes(), nil)
	equal(t, []int{int(f.setups.Load()), hub.Count("GET", "/storage/")}, []int{1, 4})

	w := f.resume(env, "", f.Base)
	equal(t, f.run(w, "touch *.bin; git status --porcelain; cat *.bin"), "first\nnew\nthird\nwhole")
	f.wantChange(w, nil)
	f.run(w, "echo edited >a.bin")
	f.wantRefusal(w, "`a.bin`, which the repository stores in Git LFS")
	equal(t, f.run(w, "git checkout -q a.bin; mv a.bin moved.bin; cat moved.bin"), "first")
	f.wantChange(w, files{"a.bin": "", "moved.bin": pointer})
	equal(t, f.run(f.open(env, must(w.Snapshot(t.Context())).Tree), "cat moved.bin"), "first")

	f.run(w, "echo '*.dat filter=lfs' >.gitattributes; echo raw >new.dat")
	f.wantRefusal(w, "`new.dat`, which the repository stores in Git LFS")
	equal(t, gittest.Read(t, f.Repo, must(w.Snapshot(t.Context())).Tree)["b.bin"], repo.UploadLFS("new\n"))
}

func TestLFSContentThatCannotBeHadIsNamedAndAskedForAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	hub, repo := f.onHub()
	f.push(repo, files{
		".gitattributes": lfsAttributes, "a.bin": repo.UploadLFS("content\n"),
		"huge.bin": strings.Replace(repo.UploadLFS("huge"), "size 4", fmt.Sprint("size ", maxLFSSize+1), 1),
	})
	for words, fault := range map[string]localhub.Fault{
		"over its data quota":        {Path: "/lfs/", Status: 403, Message: "This repository is over its data quota."},
		"does not match its pointer": {Path: "/storage/", Status: 200},
	} {
		hub.Inject(fault)
		notes := f.prepare().Notes()
		if len(notes) != 2 || !strings.Contains(notes[0], "`huge.bin`: agentfix fetches at most") || !strings.Contains(notes[1], words) {
			t.Errorf("got %q, want %q", notes, words)
		}
	}
	hub.Inject(localhub.Fault{Path: "/lfs/", Status: 503})
	equal(t, f.run(f.open(f.prepare(), f.Base), "cat a.bin"), "content")
}

func TestACheckoutsOwnLFSObjectsAreUsed(t *testing.T) {
	t.Parallel()
	const oid = "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881"
	f := newFixture(t, files{".gitattributes": lfsAttributes, "a.bin": "version https://git-lfs.github.com/spec/v1\noid sha256:" + oid + "\nsize 1\n"})
	f.Checkout = t.TempDir()
	onHost(t, f.Checkout, "git init -q; mkdir -p .git/lfs/objects/2d/71; printf x >.git/lfs/objects/2d/71/"+oid)
	equal(t, f.run(f.open(f.prepare(), f.Base), "cat a.bin"), "x")
}

func onHost(t *testing.T, dir, script string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "bash", "-ec", script)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestTagsAreThoseThatTheRemoteHasNow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	_, repo := f.onHub()
	f.push(repo, files{".gitignore": "VERSION\n"})
	f.push(repo, files{"a": "1\n"})
	f.Policy.SetupCommand = "git describe --tags --abbrev=0 >VERSION"
	for _, step := range [][2]string{
		{"git tag v1 main~", "v1 v1"}, {"git tag v2 main", "v2 v1 v2"},
		{"git tag -d v1; git tag v1/again main; git tag -f v2 main~", "v1/again v1/again v2"},
	} {
		onHost(t, repo.Dir, step[0])
		must(f.Repo.Fetch(t.Context(), f.Remote, "main"))
		equal(t, f.run(f.open(f.prepare(), f.Base), "echo $(cat VERSION; git tag)"), step[1])
	}
}
