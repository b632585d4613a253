package workspace

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/git/gittest"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// gitServer serves public repositories, and fails the test if it is sent a credential.
type gitServer struct {
	*httptest.Server
	root string
}

func newGitServer(t *testing.T) gitServer {
	root := t.TempDir()
	backend := &cgi.Handler{
		Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("%s was sent a credential", r.URL)
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return gitServer{server, root}
}

// publish adds a commit to one of the server's repositories.
func (s gitServer) publish(t *testing.T, name string, content files, links ...git.Entry) string {
	repo := must(git.Init(t.Context(), filepath.Join(s.root, name+".git")))
	commit := gittest.Put(t, repo, gittest.Change(t, repo, git.EmptyTree, content), links...)
	check(t, os.WriteFile(filepath.Join(repo.Dir, "refs/heads", commit[:8]), []byte(commit), 0o600))
	check(t, os.WriteFile(filepath.Join(repo.Dir, "refs/heads/main"), []byte(commit), 0o600))
	return commit
}

func link(path, commit string) git.Entry {
	return git.Entry{Path: path, Mode: git.ModeSubmodule, ID: commit}
}

func gitmodules(urls files) (text string) {
	for path, url := range urls {
		text += fmt.Sprintf("[submodule %q]\npath = %s\nurl = %s\n", path, path, url)
	}
	return text
}

func TestSubmodulesAreCheckedOutWithoutAToken(t *testing.T) {
	t.Parallel()
	server := newGitServer(t)
	inner := server.publish(t, "other/inner", files{"a": "inner\n"})
	lib := server.publish(t, "org/lib", files{"a": "lib\n", ".gitmodules": gitmodules(files{"inner": server.URL + "/other/inner.git"})}, link("inner", inner))
	f := newFixture(t, files{".gitmodules": gitmodules(files{"deps/lib": "../lib.git", "private": "../private.git", "far": "http://elsewhere.invalid/a/b.git"})})
	f.Base = gittest.Put(t, f.Repo, f.Base, link("deps/lib", lib), link("private", lib), link("far", lib), link("unnamed", lib))
	f.Remote = git.Remote{URL: server.URL + "/org/app.git", Token: func(context.Context, bool) (string, error) { return "canary", nil }}
	f.Policy.SetupCommand = "git submodule update --init deps/lib"
	env := f.prepare()

	w := f.open(env, f.Base)
	equal(t, f.run(w, "cat deps/lib/a deps/lib/inner/a; git status --porcelain; find private far unnamed -mindepth 1"), "lib\ninner")
	notes := strings.Join(env.Notes(), "\n")
	for _, words := range []string{"`private` is not checked out: its repository `org/private` is private", "`far` is not checked out", "`unnamed` is not checked out"} {
		if !strings.Contains(notes, words) {
			t.Errorf("%q is not in:\n%s", words, notes)
		}
	}
	equal(t, env.BlockedHosts(), []string{"elsewhere.invalid"})
}

func TestSubmoduleOnAnAllowedHostIsFetchedFromInside(t *testing.T) {
	t.Parallel()
	server := newGitServer(t)
	lib := server.publish(t, "org/lib", files{"a": "lib\n"})
	f := newFixture(t, files{".gitmodules": gitmodules(files{"deps/lib": server.URL + "/org/lib.git"})})
	f.Base = gittest.Put(t, f.Repo, f.Base, link("deps/lib", lib))
	f.manager.engine = sandboxtest.EngineWith(t, config.Sandbox{Engine: "bubblewrap", AllowHosts: []string{server.Listener.Addr().String()}})
	env := f.prepare()
	equal(t, env.Notes(), nil)
	w := f.open(env, f.Base)
	equal(t, f.run(w, "cat deps/lib/a"), "lib")
	f.wantChange(w, nil)
}

func TestSubmodulePointersNeverChange(t *testing.T) {
	t.Parallel()
	server := newGitServer(t)
	f := newFixture(t, files{".gitmodules": gitmodules(files{"deps/lib": "../lib.git"})})
	f.Remote.URL = server.URL + "/org/app.git"
	f.Base = gittest.Put(t, f.Repo, f.Base, link("deps/lib", server.publish(t, "org/lib", files{"a": "old\n"})))
	head := gittest.Put(t, f.Repo, f.Base, link("deps/lib", server.publish(t, "org/lib", files{"a": "new\n"})))
	headTree, env := must(f.Repo.Tree(t.Context(), head)), f.prepare()
	equal(t, f.run(f.open(env, headTree), "cat deps/lib/a"), "new")

	w := f.resume(env, "", headTree)
	equal(t, must(w.Snapshot(t.Context())), Snapshot{Tree: headTree})
	for _, script := range []string{"echo edit >deps/lib/a", "git -C deps/lib commit -qam mine; git commit -qam bump"} {
		f.run(w, script)
		equal(t, must(w.Snapshot(t.Context())), Snapshot{Tree: headTree, Dropped: []string{"deps/lib", "deps/lib/a"}, Authored: []string{"deps/lib/a"}})
	}
	f.run(w, "rm -rf deps/lib")
	equal(t, must(w.Snapshot(t.Context())), Snapshot{Tree: headTree, Dropped: []string{"deps/lib"}})
	f.run(w, "rmdir deps; echo file >deps")
	f.wantRefusal(w, "would remove the submodule `deps/lib`")
	equal(t, must(w.Snapshot(t.Context())).Tree, headTree)
}

func TestOnlyRepositoriesOfTheSameServerAreFetchedByTheHost(t *testing.T) {
	const parent = "https://git.example/org/app.git"
	for submodule, want := range (files{
		"../lib.git":                            "https://git.example/org/lib.git",
		"../../other/lib":                       "https://git.example/other/lib",
		"git@git.example:other/lib.git":         "https://git.example/other/lib.git",
		"ssh://git@git.example:22/other/lib":    "https://git.example/other/lib",
		"git://git.example/other/lib/":          "https://git.example/other/lib",
		"https://user:pw@GIT.example/a/b?x=1":   "https://git.example/a/b",
		"https://git.example:8443/other/lib":    "",
		"https://git.example.invalid/a/b":       "",
		"https://git.example@other.invalid/a/b": "",
		"../../api/v3/user":                     "",
		"/srv/mirrors/a.git":                    "",
		"file:///a/b":                           "",
		"ext::sh -c true":                       "",
		"--upload-pack=true":                    "",
	}) {
		if got := onSameServer(parent, submodule); got != want {
			t.Errorf("%s: got %q, want %q", submodule, got, want)
		}
	}
	equal(t, onSameServer("", "../lib.git"), "")
	equal(t, onSameServer("/srv/org/app.git", "../lib.git"), "")
}
