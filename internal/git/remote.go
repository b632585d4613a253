package git

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

var (
	// ErrNoBranch means that the remote has no branch of that name.
	ErrNoBranch = errors.New("no such branch")
	// ErrNoAccess means that the remote refused the token, or has no such repository.
	ErrNoAccess = errors.New("no access to the repository")
)

// Remote is a repository on a server.
type Remote struct {
	URL string
	// Token is asked before each use; renew says that the last one was refused. Nil means no token.
	Token func(ctx context.Context, renew bool) (string, error)
}

// Branch is a branch of a remote.
type Branch struct {
	Name   string
	Commit string
}

// Fetch brings the branches from the remote and returns their commits, in the
// same order. Unless the repository is shallow, its tags become those that the remote has now.
func (r *Repo) Fetch(ctx context.Context, remote Remote, branches ...string) ([]string, error) {
	sources := make([]string, len(branches))
	for i, branch := range branches {
		if !validBranch(branch) {
			return nil, fmt.Errorf("%w: %q", ErrNoBranch, branch)
		}
		sources[i] = "refs/heads/" + branch
	}
	if _, err := os.Stat(filepath.Join(r.Dir, "shallow")); err == nil { // Old tags would bring the history that was cut off.
		return r.fetch(ctx, remote, nil, sources)
	}
	return r.fetch(ctx, remote, []string{"--prune"}, sources, allTags)
}

// allTags is fetched with the branches, at no further request. Builds take their version from tags.
const allTags = "+refs/tags/*:refs/tags/*"

// fetch gives each source, a ref or a commit of the remote, a local ref of its own. It also fetches the refspecs.
func (r *Repo) fetch(ctx context.Context, remote Remote, options, sources []string, refspecs ...string) ([]string, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	unlock, err := r.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()

	// The first fetch, as from a checkout, brings the tags on its sources.
	if _, err := os.Stat(filepath.Join(r.Dir, "refs", "fetched")); err == nil {
		options = append(options, "--no-tags")
	}
	args := append([]string{"fetch", "--quiet", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-maintenance"}, options...)
	args = slices.Concat(args, []string{"--end-of-options", remote.URL}, refspecs)
	r.removeTagLocks()
	for _, source := range sources {
		ref := flatRef("fetched", source)
		// Only a fetch that was killed can have left this, since we hold the lock.
		_ = os.Remove(filepath.Join(r.Dir, ref+".lock"))
		args = append(args, "+"+source+":"+ref)
	}
	if _, err := r.git.runRemote(ctx, remote, args...); err != nil {
		if _, branch, ok := strings.Cut(err.Error(), "couldn't find remote ref refs/heads/"); ok {
			return nil, fmt.Errorf("%w: %q", ErrNoBranch, strings.SplitN(branch, "\n", 2)[0])
		}
		return nil, err
	}
	commits := make([]string, len(sources))
	for i, source := range sources {
		if commits[i], err = r.objects.resolve(ctx, flatRef("fetched", source)); err != nil {
			return nil, err
		}
	}
	return commits, nil
}

// removeTagLocks clears up after a fetch that was killed. Call it with the repository's lock held.
func (r *Repo) removeTagLocks() {
	_ = filepath.WalkDir(filepath.Join(r.Dir, "refs", "tags"), func(name string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(name, ".lock") {
			_ = os.Remove(name) // If it stays, git says so.
		}
		return nil
	})
}

// RemoteBranches lists the remote's branches whose names start with prefix.
func (r *Repo) RemoteBranches(ctx context.Context, remote Remote, prefix string) ([]Branch, error) {
	out, err := r.git.runRemote(ctx, remote, "ls-remote", "--heads", "--end-of-options", remote.URL)
	if err != nil {
		return nil, err
	}
	var branches []Branch
	for row := range strings.Lines(string(out)) {
		commit, name, _ := strings.Cut(strings.TrimSuffix(row, "\n"), "\trefs/heads/")
		if strings.HasPrefix(name, prefix) {
			branches = append(branches, Branch{Name: name, Commit: commit})
		}
	}
	return branches, nil
}

var (
	unauthorized = regexp.MustCompile(`could not read Username|Authentication failed|returned error: 401|HTTP 401`)
	notFound     = regexp.MustCompile(`repository '.*' not found|returned error: 404|HTTP 404`)
	forbidden    = regexp.MustCompile(`returned error: 403|HTTP 403`)
	interrupted  = regexp.MustCompile(`returned error: (5\d\d|429)|RPC failed|early EOF|unexpected disconnect|hung up unexpectedly|Empty reply|Connection reset|transfer closed`)
)

// runRemote runs a command that talks to the remote. After a transient failure it tries again in 0.1, 0.5 and
// 1.5 seconds. A refused token counts as transient, since a new one can take a moment to be known everywhere.
func (g runner) runRemote(ctx context.Context, remote Remote, args ...string) ([]byte, error) {
	var renew, renewed bool
	try := func() ([]byte, error) {
		env, err := remote.authorization(ctx, renew)
		if err != nil {
			return nil, backoff.Permanent(err)
		}
		out, err := g.run(ctx, call{args: args, env: append(env, remote.proxy()...)})
		var exit *exitError
		if !errors.As(err, &exit) {
			return out, backoff.Permanent(err)
		}
		renew = !renewed && unauthorized.MatchString(exit.stderr)
		renewed = renewed || renew
		transient := interrupted.MatchString(exit.stderr)
		switch {
		case unauthorized.MatchString(exit.stderr), notFound.MatchString(exit.stderr):
			err, transient = fmt.Errorf("%w: %w", ErrNoAccess, err), remote.Token != nil
		case forbidden.MatchString(exit.stderr):
			err, transient = fmt.Errorf("%w: %w", ErrNoAccess, err), false
		}
		if !transient {
			err = backoff.Permanent(err)
		}
		return out, err
	}
	waits := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 5, MaxInterval: 1500 * time.Millisecond}
	out, err := backoff.Retry(ctx, try, backoff.WithBackOff(waits), backoff.WithMaxTries(4), backoff.WithMaxElapsedTime(0))
	if err != nil && errors.Is(context.Cause(ctx), err) {
		return nil, ctx.Err() // The cause is the caller's own, and no failure of git.
	}
	return out, err
}

// authorization returns the environment in which git sends the token, to the remote's URL alone.
func (remote Remote) authorization(ctx context.Context, renew bool) ([]string, error) {
	if remote.Token == nil {
		return nil, nil
	}
	token, err := remote.Token(ctx, renew)
	if err != nil {
		return nil, fmt.Errorf("getting a token for git: %w", err)
	}
	if token == "" {
		return nil, nil
	}
	return []string{
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=http." + remote.URL + ".extraHeader",
		"GIT_CONFIG_VALUE_0=Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token)),
	}, nil
}

// proxy returns the environment in which git takes the same route as the API
// client. Left to itself, git would send even a loopback address to a proxy.
func (remote Remote) proxy() []string {
	target, err := url.Parse(remote.URL)
	if err != nil {
		return nil
	}
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: target})
	if err != nil || proxy == nil {
		return nil
	}
	return []string{"all_proxy=" + proxy.String()}
}

// notInBranch matches what git-check-ref-format forbids, which covers all that has a meaning in a refspec.
var notInBranch = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^/|[/.]$`)

func validBranch(name string) bool {
	return name != "" && !notInBranch.MatchString(name)
}

// Fetched returns the commit that the branch was at when it was last fetched, or nothing.
func (r *Repo) Fetched(ctx context.Context, branch string) string {
	commit, _ := r.objects.resolve(ctx, flatRef("fetched", "refs/heads/"+branch)) // An error means that it was never fetched.
	return commit
}

// FetchCommit brings a commit that may be on no branch any more. A remote can refuse that.
func (r *Repo) FetchCommit(ctx context.Context, remote Remote, commit string) error {
	_, err := r.fetch(ctx, remote, nil, []string{commit})
	return err
}
