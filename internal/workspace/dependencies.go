package workspace

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/sandbox/egress"
)

// PrivateDependencies are the private repositories on a repository's own server that its submodules and its setup may read.
type PrivateDependencies struct {
	// Listed holds the operator's owner/name globs.
	Listed []string
	// Token returns a token that reads "owner/name". It must be nil unless the repository is private now.
	Token func(ctx context.Context, repository string, renew bool) (string, error)
}

func (p PrivateDependencies) lists(repository string) bool {
	return slices.ContainsFunc(p.Listed, func(glob string) bool {
		matched, _ := path.Match(strings.ToLower(glob), strings.ToLower(repository)) // The settings hold no malformed glob.
		return matched
	})
}

func (p PrivateDependencies) allows(repository string) bool {
	return p.Token != nil && p.lists(repository)
}

// Key differs between two turns unless they may read the same private repositories, and so hold the same content.
func (p PrivateDependencies) Key() string {
	if p.Token == nil || len(p.Listed) == 0 {
		return ""
	}
	return digest(p.Listed...)
}

// token returns nothing where none can be had, since a glob may cover public repositories too.
func (p PrivateDependencies) token(ctx context.Context, repository string, renew bool) string {
	if !p.allows(repository) {
		return ""
	}
	token, _ := p.Token(ctx, repository, renew) // The server's refusal follows, and whyDenied explains it.
	return token
}

// remote is a repository on the own server, with its token if it has one.
func (p PrivateDependencies) remote(url string) git.Remote {
	remote := git.Remote{URL: url}
	if name := repositoryAt(url); p.allows(name) {
		remote.Token = func(ctx context.Context, renew bool) (string, error) { return p.token(ctx, name, renew), nil }
	}
	return remote
}

// repositoryAt returns the "owner/name" that a URL ends in.
func repositoryAt(url string) string {
	return path.Base(path.Dir(url)) + "/" + strings.TrimSuffix(path.Base(url), ".git")
}

// whyDenied says, with the remedy, why the own server did not hand out a repository.
func (p PrivateDependencies) whyDenied(repository string) string {
	why := "To have it fetched for a private repository, the operator adds it to `AGENTFIX_PRIVATE_DEPENDENCIES`"
	switch {
	case p.allows(repository):
		why = "`AGENTFIX_PRIVATE_DEPENDENCIES` lists it, so check its name, and that the App is installed on it or that `GITHUB_TOKEN` can read it"
	case p.lists(repository):
		why = "`AGENTFIX_PRIVATE_DEPENDENCIES` lists it, but counts only for a repository that GitHub says is private"
	}
	return fmt.Sprintf("%s is private or gone. %s", markup.Code(repository), why)
}

// newGrant says what setup may download from git hosts. A change may come from an outsider's
// issue, so on any tree but the base that is only what the base's own setup has fetched.
func (s *Source) newGrant(onBase bool) *egress.Grant {
	return &egress.Grant{Any: onBase, Known: s.fetched, Token: func(ctx context.Context, repository string) string {
		return s.Private.token(ctx, repository, false)
	}}
}

// deniedNotes explain the git dependencies that setup asked for in vain.
func (w *Workspace) deniedNotes() []string {
	denied := w.grant.Denied()
	var notes []string
	for _, repository := range denied[:min(len(denied), 5)] {
		notes = append(notes, "The repository "+w.source.Private.whyDenied(repository)+".")
	}
	return notes
}
