package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
)

const (
	titleBytes   = 200
	messageBytes = 1500
	messageWidth = 72
)

var (
	// skipsCI matches the words with which a commit message switches off a repository's CI.
	skipsCI = regexp.MustCompile(`(?i)\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]`)
	// notProse matches a paragraph that is Markdown structure, or would pass for a trailer.
	notProse = regexp.MustCompile("(?m)^(#|```|~~~|\\||<|- \\[|\\w+(-\\w+)+: )")
)

// Commit makes the commit for the result's tree. The same arguments give the same commit.
func (p *Publisher) Commit(ctx context.Context, w Work, author git.Identity, when time.Time, parents ...string) (string, error) {
	message := p.title(w)
	if body := p.explanation(w.Result.Summary); body != "" {
		message += "\n\n" + body
	}
	if w.Policy.Trailer != "" && w.Requester.Login != "" {
		credited := p.Identity(w.Requester)
		message += fmt.Sprintf("\n\n%s: %s <%s>", w.Policy.Trailer, credited.Name, credited.Email)
	}
	commit, err := p.Mirror.Commit(ctx, git.CommitSpec{
		Tree: w.Result.Tree, Parents: parents, Message: message + "\n", Author: author, When: when,
	})
	if err != nil {
		return "", fmt.Errorf("making the commit: %w", err)
	}
	return commit, nil
}

// Identity is the name and private address by which GitHub links a commit to an account.
func (p *Publisher) Identity(user github.User) git.Identity {
	email := user.Login + "@users.noreply."
	if user.ID != 0 {
		email = fmt.Sprintf("%d+%s", user.ID, email)
	}
	if remote, err := url.Parse(p.GitHub.GitURL()); err == nil {
		email += remote.Hostname()
	}
	return git.Identity{Name: user.Login, Email: email}
}

func (p *Publisher) title(w Work) string {
	if w.Replaces != nil {
		w.Result.Title = strings.TrimPrefix(w.Replaces.Title, draftPrefix)
	}
	title := oneLine(p.Redactor.Redact(cmp.Or(strings.TrimSpace(w.Result.Title), w.Subject, "Apply the requested change")))
	return oneLine(inert(markup.Head(title, titleBytes)))
}

// inert makes text safe for a commit message, which a title becomes when it is squashed.
func inert(text string) string { return markup.DefusePlain(skipsCI.ReplaceAllString(text, "($1)")) }

// explanation is the summary's first paragraph of prose, wrapped as a commit message is.
func (p *Publisher) explanation(summary string) string {
	for paragraph := range strings.SplitSeq(p.Redactor.Redact(summary), "\n\n") {
		if paragraph = strings.TrimSpace(paragraph); paragraph == "" || notProse.MatchString(paragraph) {
			continue
		}
		var lines []string
		for word := range strings.FieldsSeq(markup.Head(paragraph, messageBytes)) {
			if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= messageWidth {
				lines[last] += " " + word
			} else {
				lines = append(lines, word)
			}
		}
		return inert(strings.Join(lines, "\n"))
	}
	return ""
}

// Remote is the repository as git reaches it.
func (p *Publisher) Remote() git.Remote {
	return git.Remote{URL: p.GitHub.GitURL(), Token: p.GitHub.Token}
}

// FreeBranch names the branch for a new pull request: the first that is not taken,
// or the one that is at this commit already.
func (w Work) FreeBranch(taken []git.Branch, commit string) string {
	stem := w.branchStem()
	if i := slices.IndexFunc(taken, func(b git.Branch) bool { return b.Commit == commit && strings.HasPrefix(b.Name, stem) }); i >= 0 {
		return taken[i].Name
	}
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprintf("%s-%d", stem, n) {
		// Git cannot hold both "name" and "name/more".
		if !slices.ContainsFunc(taken, func(b git.Branch) bool { return strings.HasPrefix(b.Name+"/", name+"/") }) {
			return name
		}
	}
}

// Push fast-forwards the branch to the commit. IsPush tells the ways in which it can fail.
func (p *Publisher) Push(ctx context.Context, w Work, commit, branch string) error {
	return explainPush(p.ensure(ctx, w.ID+"/push/"+branch+"/"+commit, func() error { return p.Mirror.Push(ctx, p.Remote(), commit, branch) }))
}

func explainPush(err error) error {
	var refused *git.PushError
	if !errors.As(err, &refused) {
		return err
	}
	problem := &task.Problem{Log: refused.Message}
	switch refused.Kind {
	case git.Signature:
		problem.Reason = "A rule of this repository requires signed commits, and the commit is not signed."
		problem.Remedy = "Let agentfix bypass that rule on `agent-fix-*` branches, or commit the patch yourself."
	case git.Workflow:
		problem.Reason = "GitHub refused the push because the branch differs in `.github/workflows`, which agentfix has no permission to write."
		problem.Remedy = "Bring the branch up to date with the default branch, or commit the patch yourself."
	case git.Denied:
		problem.Reason = "GitHub did not allow the push."
		problem.Remedy = "Check that agentfix has write access to this repository's contents."
	case git.NotFastForward:
		problem.Reason = "The branch kept gaining commits that the change does not build on."
		problem.Remedy = "Try again once the branch is quiet."
	case git.Rule:
		problem.Reason = "A rule of this repository refused the push."
		problem.Remedy = "Let agentfix push to `agent-fix-*` branches, or commit the patch yourself."
	case git.Transient:
		problem.Reason = "The push to GitHub kept failing."
		problem.Remedy = "Try again once GitHub has recovered."
	}
	return errors.Join(problem, err)
}
