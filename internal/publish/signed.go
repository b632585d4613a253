package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
)

// Each file takes one request, of which GitHub allows 500 an hour.
const (
	maxSignedFiles = 300
	maxSignedBytes = 40 << 20
)

// Sign has GitHub make and sign a commit with the same tree, parents and message as this one, and returns its id.
// No branch moves, so a repetition only leaves a commit that nothing refers to. It takes an App.
func (p *Publisher) Sign(ctx context.Context, w Work, commit string) (string, error) {
	spec, err := p.Mirror.ReadCommit(ctx, commit)
	if err != nil {
		return "", err
	}
	tree, err := p.uploadTree(ctx, w, spec)
	if err != nil {
		return "", unsigned(err)
	}
	signed, err := p.GitHub.CreateCommit(ctx, tree, spec.Parents, spec.Message)
	switch {
	case err != nil:
		return "", unsigned(err)
	case signed.Tree.ID != spec.Tree:
		return "", cannotSign(fmt.Sprintf("GitHub built the tree %s, which is not the proven tree %s.", signed.Tree.ID, spec.Tree))
	case !signed.Verification.Verified:
		return "", cannotSign("GitHub did not sign the commit: " + signed.Verification.Reason + ".")
	}
	return signed.ID, nil
}

func (p *Publisher) uploadTree(ctx context.Context, w Work, spec git.CommitSpec) (string, error) {
	base, err := p.Mirror.Tree(ctx, spec.Parents[0])
	if err != nil || base == spec.Tree {
		return base, err
	}
	changes, err := p.Mirror.Changes(ctx, base, spec.Tree)
	if err != nil {
		return "", err
	}
	if err := p.uploadFiles(ctx, w, spec, changes); err != nil {
		return "", err
	}
	entries := make([]github.TreeEntry, len(changes))
	for i, change := range changes {
		entries[i] = github.TreeEntry{Path: change.Path, Mode: string(change.Mode), Type: "blob", ID: &change.ID}
		if change.Mode == git.ModeAbsent {
			entries[i].Mode, entries[i].ID = string(change.OldMode), nil
		}
		if entries[i].Mode == string(git.ModeSubmodule) {
			entries[i].Type = "commit"
		}
	}
	return p.GitHub.CreateTree(ctx, base, entries)
}

// uploadFiles sends the contents that no parent has. The write log lets it go on after a rate limit.
func (p *Publisher) uploadFiles(ctx context.Context, w Work, spec git.CommitSpec, changes []git.Change) error {
	missing := map[string]git.Change{}
	for _, change := range changes {
		if change.Mode != git.ModeAbsent && change.Mode != git.ModeSubmodule {
			missing[change.ID] = change
		}
	}
	for _, parent := range spec.Parents {
		entries, err := p.Mirror.Entries(ctx, parent)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			delete(missing, entry.ID)
		}
	}
	if len(missing) > maxSignedFiles {
		return cannotSign(fmt.Sprintf("The change writes %d files, and a signed commit can take %d.", len(missing), maxSignedFiles))
	}
	for id, change := range missing {
		content, err := p.Mirror.Blob(ctx, id)
		if err != nil {
			return err
		}
		if len(content) > maxSignedBytes {
			return cannotSign(fmt.Sprintf("%s is larger than the %d MiB that a signed commit can take.", change.Path, maxSignedBytes>>20))
		}
		if err := p.ensure(ctx, w.ID+"/blob/"+id, func() error { return p.GitHub.CreateBlob(ctx, content) }); err != nil {
			return err
		}
	}
	return nil
}

// PushSigned is Push for a commit that Sign made.
func (p *Publisher) PushSigned(ctx context.Context, w Work, commit, branch string) error {
	err := p.ensure(ctx, w.ID+"/push/"+branch+"/"+commit, func() error { return p.GitHub.AdvanceBranch(ctx, branch, commit) })
	if errors.Is(err, github.ErrNotFastForward) {
		return explainPush(&git.PushError{Kind: git.NotFastForward, Message: err.Error()})
	}
	return unsigned(err)
}

// unsigned names the rule when GitHub has refused a step for good.
func unsigned(err error) error {
	if !github.IsRefusal(err) {
		return err
	}
	return cannotSign(err.Error())
}

func cannotSign(cause string) error {
	return &task.Problem{
		Reason: "A rule of this repository requires signed commits, and GitHub's API did not provide one.",
		Remedy: "Let agentfix bypass that rule on `agent-fix-*` branches, or commit the patch yourself.",
		Log:    cause,
	}
}
