package workspace

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/sandbox"
)

// Bounds on the submodules of one checkout.
const (
	maxSubmoduleDepth = 3
	maxSubmodules     = 200
)

// submodule is one that is not checked out.
type submodule struct {
	Path   string
	Reason string
	// Elsewhere is set when it is on another server, which only a sandbox may contact.
	Elsewhere    bool
	MayWorkLater bool
}

func missingNotes(missing []submodule) []string {
	var notes []string
	for _, module := range missing {
		notes = append(notes, fmt.Sprintf("The submodule %s is not checked out: %s.", markup.Code(module.Path), module.Reason))
	}
	return notes
}

func isSubmodule(change git.Change) bool {
	return change.Mode == git.ModeSubmodule || change.OldMode == git.ModeSubmodule
}

// superproject is a checkout that no sandbox has seen yet.
type superproject struct {
	repo    *git.Repo
	url     string
	commit  string
	entries []git.Entry
	dir     string
	// path leads to it from the top repository, through depth submodules.
	path  string
	depth int
}

// cloneSubmodules checks out the submodules that the repository's own server gives to anyone
// or that are private dependencies, and returns the rest.
func cloneSubmodules(ctx context.Context, private PrivateDependencies, top superproject) (missing []submodule) {
	clones := 0
	for queue := []superproject{top}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		links := slices.DeleteFunc(parent.entries, func(entry git.Entry) bool { return entry.Mode != git.ModeSubmodule })
		if len(links) == 0 {
			continue
		}
		urls, _ := parent.repo.SubmoduleURLs(ctx, parent.commit) // Without .gitmodules, none has a URL.
		for _, link := range links {
			child := superproject{commit: link.ID, dir: filepath.Join(parent.dir, link.Path), path: path.Join(parent.path, link.Path), depth: parent.depth + 1}
			child.url = onSameServer(parent.url, urls[link.Path])
			module := submodule{Path: child.path}
			switch {
			case urls[link.Path] == "":
				module.Reason = "`.gitmodules` gives no URL for it"
			case child.url == "":
				module.Reason, module.Elsewhere = "it could not be fetched from its server. It has to be public, and on a common git host or one that `allow_hosts` lists", true
			case child.depth > maxSubmoduleDepth || clones == maxSubmodules || !isPlainDirectory(parent.dir, link.Path):
				module.Reason = "submodules are too many or too deeply nested"
			default:
				clones++
				var err error
				if child.repo, child.entries, err = git.CloneCommit(ctx, private.remote(child.url), child.commit, child.dir); err == nil {
					queue = append(queue, child)
					continue
				}
				module.Reason, module.MayWorkLater = whyNotCloned(err, private, repositoryAt(child.url))
			}
			missing = append(missing, module)
		}
	}
	return missing
}

func whyNotCloned(err error, private PrivateDependencies, repository string) (reason string, mayWorkLater bool) {
	switch {
	case errors.Is(err, git.ErrNoAccess):
		return "its repository " + private.whyDenied(repository), private.allows(repository)
	case strings.Contains(err.Error(), "not our ref"):
		return "its repository lacks the pinned commit", false
	default:
		return "fetching it failed", true
	}
}

// isPlainDirectory reports that no symlink lies on the way from root to name.
func isPlainDirectory(root, name string) bool {
	realRoot, rootErr := filepath.EvalSymlinks(root)
	resolved, err := filepath.EvalSymlinks(filepath.Join(root, name))
	return rootErr == nil && err == nil && resolved == filepath.Join(realRoot, name)
}

var (
	scpStyle       = regexp.MustCompile(`^[\w.-]+@([\w.-]+):/?(.*)$`)
	repositoryName = regexp.MustCompile(`^[\w-][\w.-]*/[\w.-]+$`)
)

// onSameServer returns the web URL of a submodule that is a repository beside its parent, and nothing for any other.
func onSameServer(parent, submodule string) string {
	server, err := url.Parse(parent)
	if err != nil || server.Host == "" {
		return ""
	}
	root := path.Dir(path.Dir(server.Path))
	var location string
	if strings.HasPrefix(submodule, "../") || strings.HasPrefix(submodule, "./") {
		location = path.Join(server.Path, submodule)
	} else {
		named, err := url.Parse(scpStyle.ReplaceAllString(submodule, "ssh://$1/$2"))
		if err != nil || !strings.EqualFold(named.Hostname(), server.Hostname()) || strings.HasPrefix(named.Scheme, "http") && named.Port() != server.Port() {
			return ""
		}
		location = path.Clean(named.Path)
	}
	name, inside := strings.CutPrefix(location, strings.TrimSuffix(root, "/")+"/")
	if !inside || !repositoryName.MatchString(name) {
		return ""
	}
	return (&url.URL{Scheme: server.Scheme, Host: server.Host, Path: location}).String()
}

// fetchSubmodules tries for those on other servers from inside, where the proxy decides which hosts are allowed.
func (w *Workspace) fetchSubmodules(ctx context.Context) {
	w.state.Missing = slices.DeleteFunc(slices.Clone(w.state.Missing), func(module submodule) bool {
		if !module.Elsewhere {
			return false
		}
		exit, err := w.Sandbox.Exec(ctx, sandbox.Command{
			Script:  `git -C "$(dirname "./$SUBMODULE")" --literal-pathspecs submodule update --init --recursive --depth 1 -- "${SUBMODULE##*/}"`,
			Env:     []string{"SUBMODULE=" + module.Path},
			Grant:   w.grant,
			Timeout: w.source.Policy.TestTimeout,
		})
		return err == nil && exit.Code == 0
	})
}
