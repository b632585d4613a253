package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"
)

// ErrUnrelated means that two commits share no history.
var ErrUnrelated = errors.New("the commits share no history")

// Identity is who made a commit.
type Identity struct {
	Name  string
	Email string
}

// CommitSpec describes a commit. The same spec always gives the same commit.
type CommitSpec struct {
	Tree    string
	Parents []string
	Message string
	// Author is the committer too. The zero value stands for agentfix itself.
	Author Identity
	// When is the start of 1970 if it is zero.
	When time.Time
}

// Commit writes a commit and moves no branch.
func (r *Repo) Commit(ctx context.Context, spec CommitSpec) (string, error) {
	if spec.Author == (Identity{}) {
		spec.Author = Identity{Name: "agentfix", Email: "agentfix@localhost"}
	}
	var env []string
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		env = append(env,
			role+"_NAME="+spec.Author.Name,
			role+"_EMAIL="+spec.Author.Email,
			fmt.Sprintf("%s_DATE=@%d +0000", role, max(spec.When.Unix(), 0)))
	}
	args := []string{"commit-tree"}
	for _, parent := range spec.Parents {
		args = append(args, "-p", parent)
	}
	message := strings.TrimRight(strings.ReplaceAll(spec.Message, "\x00", ""), "\n") + "\n"
	return trimNewline(r.git.run(ctx, call{args: append(args, "--end-of-options", spec.Tree+"^{tree}"), env: env, stdin: strings.NewReader(message)}))
}

// Tree returns the tree of a commit, or the tree itself.
func (r *Repo) Tree(ctx context.Context, rev string) (string, error) {
	tree, err := r.objects.resolve(ctx, rev+"^{tree}")
	if err != nil {
		return "", fmt.Errorf("finding the tree of %q: %w", rev, err)
	}
	return tree, nil
}

// Has reports whether the repository holds the object.
func (r *Repo) Has(ctx context.Context, id string) bool {
	_, err := r.objects.resolve(ctx, id)
	return err == nil
}

// MergeBase returns the best common ancestor of two commits, or ErrUnrelated.
func (r *Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	base, err := r.git.text(ctx, "merge-base", "--end-of-options", a, b)
	if isExitStatus1(err) {
		return "", ErrUnrelated
	}
	return base, err
}

// IsAncestor reports whether b is a or builds on it.
func (r *Repo) IsAncestor(ctx context.Context, a, b string) (bool, error) {
	_, err := r.git.text(ctx, "merge-base", "--is-ancestor", "--end-of-options", a, b)
	if isExitStatus1(err) {
		return false, nil
	}
	return err == nil, err
}

// PackedTags lists the tags in a commit's history, as lines of a packed-refs file.
func (r *Repo) PackedTags(ctx context.Context, commit string) ([]byte, error) {
	return r.git.run(ctx, call{args: []string{"for-each-ref", "--format=%(objectname) %(refname)", "--merged=" + commit, "refs/tags"}})
}

// LogEntry is one commit of a history.
type LogEntry struct {
	Commit      string
	AuthorName  string
	AuthorEmail string
	Subject     string
	Merge       bool
	// Paths are those that the commit changed. A merge has none.
	Paths []string
}

// Log lists the commits that to has and from has not, newest first.
func (r *Repo) Log(ctx context.Context, from, to string) ([]LogEntry, error) {
	out, err := r.git.run(ctx, call{args: []string{
		"log", "-z", "--topo-order", "--no-renames", "--no-mailmap", "--name-only",
		"--format=%x00%H%x00%an%x00%ae%x00%s%x00%P", "--end-of-options", from + ".." + to, "--",
	}})
	if err != nil {
		return nil, err
	}
	// A commit is an empty field, the five of the format, then its paths, which are never empty.
	const header = 6
	var entries []LogEntry
	for fields := splitNUL(out); len(fields) >= header; {
		entry := LogEntry{Commit: fields[1], AuthorName: fields[2], AuthorEmail: fields[3], Subject: fields[4], Merge: strings.Contains(fields[5], " ")}
		for fields = fields[header:]; len(fields) > 0 && fields[0] != ""; fields = fields[1:] {
			entry.Paths = append(entry.Paths, fields[0])
		}
		if len(entry.Paths) > 0 {
			entry.Paths[0] = strings.TrimPrefix(entry.Paths[0], "\n")
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Compact packs the repository if it needs it. What nothing has referred to for two weeks is dropped.
func (r *Repo) Compact(ctx context.Context) error {
	_, err := r.git.run(ctx, call{
		args: []string{"gc", "--auto", "--quiet"},
		env:  []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=gc.autoDetach", "GIT_CONFIG_VALUE_0=false"},
	})
	return err
}

// flatRef makes a ref of any name. Names such as "a", "A" and "a/b" cannot collide on any file system.
func flatRef(group, name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("refs/%s/%x", group, sum[:16])
}

// LastChanged returns the time of a commit, or of its parent if it has none, as a checkout's uncommitted changes do.
func (r *Repo) LastChanged(ctx context.Context, commit string) (time.Time, error) {
	out, err := r.git.run(ctx, call{args: []string{"log", "-2", "--first-parent", "--format=%ct", "--end-of-options", commit}})
	var own, parent int64
	_, _ = fmt.Sscan(string(out), &own, &parent) // The first commit has no parent.
	return time.Unix(max(own, parent), 0), err
}

// ReadCommit returns a commit's tree, parents and message.
func (r *Repo) ReadCommit(ctx context.Context, commit string) (CommitSpec, error) {
	out, err := r.git.run(ctx, call{args: []string{"cat-file", "commit", "--end-of-options", commit}})
	headers, message, _ := strings.Cut(string(out), "\n\n")
	spec := CommitSpec{Message: message}
	for header := range strings.SplitSeq(headers, "\n") {
		switch name, value, _ := strings.Cut(header, " "); name {
		case "tree":
			spec.Tree = value
		case "parent":
			spec.Parents = append(spec.Parents, value)
		}
	}
	return spec, err
}

// Contains is IsAncestor for a commit that the repository may lack.
func (r *Repo) Contains(ctx context.Context, tip, commit string) (bool, error) {
	if commit == tip {
		return true, nil
	}
	if commit == "" || !r.Has(ctx, commit) {
		return false, ctx.Err()
	}
	return r.IsAncestor(ctx, commit, tip)
}
