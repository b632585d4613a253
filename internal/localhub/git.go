package localhub

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed pre-receive.sh
var preReceiveHook []byte

var gitPath = regexp.MustCompile(`^/([^/]+/[^/]+?)(?:\.git)?(/info/refs|/git-upload-pack|/git-receive-pack|` + lfsBatchPath + `)$`)

// installGit finds git, and gives it a configuration and a hook under dir in place of the host's.
func installGit(dir string) (string, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return "", fmt.Errorf("the local GitHub needs git: %w", err)
	}
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("the local GitHub needs an absolute directory, not %q", dir)
	}
	settings := fmt.Sprintf(`[core]
hooksPath = %q
fsync = none
[http]
receivepack = true
[receive]
autogc = false
[maintenance]
auto = false
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
[user]
name = GitHub
email = noreply@example.com
`, dir)
	return git, errors.Join(
		os.WriteFile(filepath.Join(dir, "gitconfig"), []byte(settings), 0o600),
		os.WriteFile(filepath.Join(dir, "pre-receive"), preReceiveHook, 0o700),
	)
}

func (h *Hub) gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + filepath.Join(h.options.Dir, "gitconfig"),
	}
}

// tryGit runs git in the repository and returns all that it printed.
func (r *Repo) tryGit(stdin io.Reader, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(r.hub.git, args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(r.hub.gitEnv(), "GIT_DIR="+r.Dir), stdin, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, stderr.String())
	}
	return string(out), err
}

// Git runs a command that must succeed, and trims its output. Outside this package it may only read, as log and diff do.
func (r *Repo) Git(args ...string) string {
	out, err := r.tryGit(nil, args...)
	if err != nil {
		r.hub.fatalf("%w", err)
	}
	return strings.TrimSpace(out)
}

func (r *Repo) gitSucceeds(args ...string) bool {
	_, err := r.tryGit(nil, args...)
	return err == nil
}

// serveGit hands a request to git's own HTTP server, with the hub unlocked meanwhile.
func (h *Hub) serveGit(w http.ResponseWriter, req *http.Request) {
	match := gitPath.FindStringSubmatch(req.URL.Path)
	if match == nil {
		http.NotFound(w, req)
		return
	}
	pushing := match[2] == "/git-receive-pack"
	r, pusher, env, status := h.authorizeGit(req, match[1], pushing || req.URL.Query().Get("service") == "git-receive-pack")
	if status != http.StatusOK {
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, gitRefusals[status], status)
		return
	}

	if match[2] == lfsBatchPath {
		r.serveLFS(w, req)
		return
	}
	req = req.Clone(req.Context())
	req.URL.Path = "/" + filepath.Base(r.Dir) + match[2]
	req.Header.Del("Authorization")
	backend := cgi.Handler{
		Path: h.git, Args: []string{"http-backend"}, Dir: h.options.Dir, Stderr: io.Discard,
		Env: append(env, "GIT_PROJECT_ROOT="+h.options.Dir, "GIT_HTTP_EXPORT_ALL=1"),
	}
	backend.ServeHTTP(w, req)
	if pushing {
		defer h.lockToChange()()
		r.recordPushes(pusher)
	}
}

var gitRefusals = map[int]string{
	http.StatusUnauthorized: "Invalid username or token.",
	http.StatusForbidden:    "Write access to repository not granted.",
	http.StatusNotFound:     "Repository not found.",
}

// authorizeGit decides on a request of git. If the status is 200, env tells the hook what to enforce.
func (h *Hub) authorizeGit(req *http.Request, fullName string, pushing bool) (r *Repo, pusher string, env []string, status int) {
	defer h.lock()()
	n := access{"contents", Read}
	if pushing {
		n.level = Write
	}
	t, refusal := h.authenticate(req)
	if r = h.repoNamed(fullName); refusal == nil {
		if refusal = notFound(); r != nil {
			refusal = r.authorize(t, n)
		}
	}
	switch {
	case refusal != nil && t == nil && refusal.status == http.StatusNotFound:
		return nil, "", nil, http.StatusUnauthorized // asks git for its credential
	case refusal != nil:
		return nil, "", nil, refusal.status
	case !pushing:
		return r, "", h.gitEnv(), http.StatusOK
	}
	env = append(h.gitEnv(), "HUB_RULE="+r.rule)
	if t.installation == nil {
		env = append(env, "HUB_NO_WORKFLOWS=Personal Access Token")
	} else if t.permissions["workflows"] != Write {
		env = append(env, "HUB_NO_WORKFLOWS=GitHub App")
	}
	return r, t.user.Login, env, http.StatusOK
}
