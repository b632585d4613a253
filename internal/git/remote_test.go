package git_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/git/gittest"
)

const token = "canary-token"

// serve offers origin over HTTP to holders of the token. fault may answer a request instead.
func serve(t *testing.T, origin *git.Repo, fault func(http.ResponseWriter) bool) git.Remote {
	backend := &cgi.Handler{
		Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(origin.Dir), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=bot"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if fault == nil || !fault(w) {
			backend.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return git.Remote{URL: server.URL + "/" + filepath.Base(origin.Dir), Token: func(context.Context, bool) (string, error) { return token, nil }}
}

func newOrigin(t *testing.T) (origin, mirror *git.Repo, base string) {
	origin, base = gittest.New(t, files{"a": "1"})
	shell(t, origin.Dir, "git update-ref refs/heads/main "+base)
	return origin, must(git.Init(t.Context(), t.TempDir())), base
}

func TestFetchFollowsRewrittenAndRenamedBranches(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	origin, mirror, base := newOrigin(t)
	remote := serve(t, origin, nil)
	next := gittest.Change(t, origin, base, files{"a": "2"})
	shell(t, origin.Dir, "git update-ref refs/heads/release "+next)
	equal(t, must(mirror.Fetch(ctx, remote, "release", "main", "main")), []string{next, base, base})

	shell(t, origin.Dir, "git update-ref -d refs/heads/release; git update-ref refs/heads/release/2.x "+base+"; git update-ref refs/heads/--force "+next)
	equal(t, must(mirror.Fetch(ctx, remote, "release/2.x", "--force")), []string{base, next})
	equal(t, must(mirror.RemoteBranches(ctx, remote, "rel")), []git.Branch{{Name: "release/2.x", Commit: base}})
	for _, branch := range []string{"release", "", "*", "main:refs/heads/x", "a b", "--upload-pack=false"} {
		if _, err := mirror.Fetch(ctx, remote, branch); !errors.Is(err, git.ErrNoBranch) {
			t.Errorf("%q: got %v, want no such branch", branch, err)
		}
	}
}

func TestOneMirrorIsCreatedAndFetchedConcurrently(t *testing.T) {
	t.Parallel()
	origin, _, base := newOrigin(t)
	remote, dir := serve(t, origin, nil), t.TempDir()
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			mirror, err := git.Init(t.Context(), dir)
			if err != nil {
				return err
			}
			commits, err := mirror.Fetch(t.Context(), remote, "main")
			equal(t, commits, []string{base})
			return err
		})
	}
	check(t, group.Wait())
}

func TestFetchOutlastsAStaleTokenAndABriefNotFound(t *testing.T) {
	t.Parallel()
	origin, mirror, base := newOrigin(t)
	var requests atomic.Int32
	remote := serve(t, origin, func(w http.ResponseWriter) bool {
		first := requests.Add(1) == 1
		if first {
			w.WriteHeader(http.StatusNotFound)
		}
		return first
	})
	current, renewals := "expired", 0
	remote.Token = func(_ context.Context, renew bool) (string, error) {
		if renew {
			current = token
			renewals++
		}
		return current, nil
	}
	equal(t, must(mirror.Fetch(t.Context(), remote, "main")), []string{base})
	equal(t, renewals, 1)
}

func TestTokenIsInNoErrorArgumentOrFile(t *testing.T) {
	origin, mirror, _ := newOrigin(t)
	remote := serve(t, origin, func(http.ResponseWriter) bool { panic(http.ErrAbortHandler) })
	bin := t.TempDir()
	spy := "#!/bin/sh\necho \"$@\" >>" + mirror.Dir + "/argv\nexec " + must(exec.LookPath("git")) + " \"$@\"\n"
	check(t, os.WriteFile(filepath.Join(bin, "git"), []byte(spy), 0o700))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))

	_, err := mirror.Fetch(t.Context(), remote, "main")
	if err == nil {
		t.Fatal("fetched from a server that drops every connection")
	}
	seen := []byte(err.Error() + shell(t, mirror.Dir, "grep fetch argv; find . -type f -exec cat {} +"))
	for _, secret := range []string{token, "eC1hY2Nlc3MtdG9rZW4"} { // The second starts the encoded header.
		if bytes.Contains(seen, []byte(secret)) {
			t.Errorf("%s is in:\n%s", secret, seen)
		}
	}
}

func TestHostConfigurationIsIgnored(t *testing.T) {
	origin, mirror, base := newOrigin(t)
	remote, home := serve(t, origin, nil), t.TempDir()
	config := "[url \"" + home + "/\"]\ninsteadOf = http://\n[commit]\ngpgSign = true\n[filter \"lfs\"]\nsmudge = false\nrequired = true\n"
	check(t, os.WriteFile(home+"/.gitconfig", []byte(config), 0o600))
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_GLOBAL", home+"/.gitconfig")
	t.Setenv("GIT_OBJECT_DIRECTORY", home)
	equal(t, must(mirror.Fetch(t.Context(), remote, "main")), []string{base})
	equal(t, shell(t, mirror.Dir, "git cat-file -t "+base), "commit")
	must(mirror.Export(t.Context(), gittest.Change(t, mirror, base, files{".gitattributes": "*.bin filter=lfs\n", "a.bin": "pointer"}), home+"/files"))
	equal(t, string(must(os.ReadFile(home+"/files/a.bin"))), "pointer")
}

func TestProxyIsUsedAsTheAPIClientUsesIt(t *testing.T) {
	// Go reads the proxy settings only once, so this takes a process of its own.
	if url := os.Getenv("TEST_LOOPBACK_REMOTE"); url != "" {
		mirror := must(git.Init(t.Context(), t.TempDir()))
		for _, url := range []string{url, "http://git.invalid/org/app.git"} {
			if _, err := mirror.Fetch(t.Context(), git.Remote{URL: url}, "main"); !errors.Is(err, git.ErrNoAccess) {
				t.Errorf("%s: %v", url, err)
			}
		}
		return
	}
	t.Parallel()
	hosts := make(chan string, 10)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hosts <- r.Host
		w.WriteHeader(http.StatusNotFound)
	}))
	defer proxy.Close()
	origin, _, _ := newOrigin(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = []string{"PATH=" + os.Getenv("PATH"), "http_proxy=" + proxy.URL, "TEST_LOOPBACK_REMOTE=" + serve(t, origin, nil).URL}
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if len(hosts) != 1 || <-hosts != "git.invalid" {
		t.Error("the proxy should get the one request that is not for loopback")
	}
}

func TestPushOnlyFastForwards(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	origin, mirror, base := newOrigin(t)
	remote := serve(t, origin, nil)
	must(mirror.Fetch(ctx, remote, "main"))
	ours := gittest.Change(t, mirror, base, files{"a": "2"})
	check(t, mirror.Push(ctx, remote, ours, "fix"))
	check(t, mirror.Push(ctx, remote, ours, "fix"))

	human := gittest.Change(t, origin, ours, files{"b": "1"})
	shell(t, origin.Dir, "git update-ref refs/heads/fix "+human)
	next := gittest.Change(t, mirror, ours, files{"a": "3"})
	var refused *git.PushError
	if err := mirror.Push(ctx, remote, next, "fix"); !errors.As(err, &refused) || refused.Kind != git.NotFastForward {
		t.Errorf("push over a person's commit: %v", err)
	}
	for _, source := range []string{"+" + next, ""} {
		if mirror.Push(ctx, remote, source, "fix") == nil {
			t.Errorf("pushed %q", source)
		}
	}
	equal(t, shell(t, origin.Dir, "git rev-parse fix"), human)
}

func TestPushSaysWhyItWasRefused(t *testing.T) {
	t.Parallel()
	origin, mirror, base := newOrigin(t)
	remote := serve(t, origin, nil)
	must(mirror.Fetch(t.Context(), remote, "main"))
	check(t, os.Mkdir(origin.Dir+"/hooks", 0o700))
	check(t, os.WriteFile(origin.Dir+"/hooks/pre-receive", []byte("#!/bin/sh\ncat refusal; exit 1\n"), 0o700))
	for words, kind := range map[string]git.PushKind{
		"refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` without `workflows` permission": git.Workflow,
		"Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required.":          git.Transient,
		"GH013: Repository rule violations found\n- Commits must have verified signatures.":                                     git.Signature,
		"GH013: Repository rule violations found\n- Cannot create ref due to creations being restricted.":                       git.Rule,
	} {
		check(t, os.WriteFile(origin.Dir+"/refusal", []byte(words+"\n"), 0o600))
		var refused *git.PushError
		if err := mirror.Push(t.Context(), remote, base, "fix"); !errors.As(err, &refused) || refused.Kind != kind || !strings.Contains(refused.Message, words) {
			t.Errorf("got %v, want %s", err, kind)
		}
	}
	readOnly := serve(t, origin, func(w http.ResponseWriter) bool { w.WriteHeader(http.StatusForbidden); return true })
	var refused *git.PushError
	if err := mirror.Push(t.Context(), readOnly, base, "fix"); !errors.As(err, &refused) || refused.Kind != git.Denied {
		t.Errorf("read-only token: %v", err)
	}
}
