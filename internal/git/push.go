package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// PushKind says why a push failed.
type PushKind string

// The kinds of failed push.
const (
	// NotFastForward means that the branch has commits which ours does not build on.
	NotFastForward PushKind = "not a fast-forward"
	// Workflow means that the token may not bring in this state of .github/workflows.
	Workflow PushKind = "workflow permission missing"
	// Signature means that the branch takes only signed commits.
	Signature PushKind = "signed commits required"
	// Rule means that a ruleset, a branch protection or a hook said no.
	Rule PushKind = "refused by a rule"
	// Denied means that the token may not write to the repository.
	Denied PushKind = "access denied"
	// Transient means that the same push may work later.
	Transient PushKind = "temporary failure"
)

// PushError is a push that did not go through.
type PushError struct {
	Kind PushKind
	// Message is what git and the server said.
	Message string
}

func (e *PushError) Error() string {
	return fmt.Sprintf("push failed (%s): %s", e.Kind, e.Message)
}

var objectID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// Push creates the remote's branch at commit, or fast-forwards it there. It can be repeated.
func (r *Repo) Push(ctx context.Context, remote Remote, commit, branch string) error {
	// An empty source would delete the branch, and one that starts with "+" would force it.
	if !objectID.MatchString(commit) {
		return fmt.Errorf("cannot push %q: it is not a commit id", commit)
	}
	if !validBranch(branch) {
		return fmt.Errorf("cannot push to %q: it is not a branch name", branch)
	}
	out, err := r.git.runRemote(ctx, remote, "push", "--porcelain", "--end-of-options", remote.URL, commit+":refs/heads/"+branch)
	var exit *exitError
	if !errors.As(err, &exit) {
		return err
	}
	message := pushMessage(string(out), exit.stderr)
	if errors.Is(err, ErrNoAccess) {
		return &PushError{Kind: Denied, Message: message}
	}
	return &PushError{Kind: pushKind(message), Message: message}
}

// pushMessage keeps the verdict and the server's words, without the branch's name and git's hints.
func pushMessage(porcelain, stderr string) string {
	var rows []string
	for row := range strings.Lines(porcelain) {
		if fields := strings.SplitN(row, "\t", 3); len(fields) == 3 {
			rows = append(rows, strings.TrimSpace(fields[2]))
		}
	}
	for row := range strings.Lines(stderr) {
		row = strings.TrimSpace(strings.TrimPrefix(row, "remote:"))
		if row != "" && !strings.HasPrefix(row, "hint:") && !strings.HasPrefix(row, "error: failed to push") {
			rows = append(rows, row)
		}
	}
	return strings.Join(rows, "\n")
}

// refusals are tried in order. GitHub words a timeout of its workflow check like a missing permission.
var refusals = []struct {
	words *regexp.Regexp
	kind  PushKind
}{
	{regexp.MustCompile(`^\[rejected\]|non-fast-forward|but expected [0-9a-f]{40}|reference already exists|incorrect old value`), NotFastForward},
	{regexp.MustCompile(`(?i)due to timeout|internal server error|fatal error in commit_refs|failed to update ref\)|unpacker error`), Transient},
	{regexp.MustCompile("(?i)create or update workflow|`?workflows?`? (permission|scope)"), Workflow},
	{regexp.MustCompile(`(?i)verified signatures?|signed commits?|must be signed`), Signature},
	{regexp.MustCompile(`(?i)permission denied|permission to \S+ denied|write access to repository not granted|was archived`), Denied},
	{regexp.MustCompile(`^\[remote rejected\]`), Rule},
}

func pushKind(message string) PushKind {
	for _, refusal := range refusals {
		if refusal.words.MatchString(message) {
			return refusal.kind
		}
	}
	return Transient
}
