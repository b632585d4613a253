package git

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
)

// Mode is the kind of an entry in a tree, as git writes it.
type Mode string

// The modes.
const (
	ModeAbsent     Mode = "000000"
	ModeFile       Mode = "100644"
	ModeExecutable Mode = "100755"
	ModeSymlink    Mode = "120000"
	ModeSubmodule  Mode = "160000"
)

// Regular reports whether m is an ordinary file, executable or not.
func (m Mode) Regular() bool {
	return m == ModeFile || m == ModeExecutable
}

// Change is how one path differs between two trees.
type Change struct {
	Path string
	// Status is 'A' (added), 'M' (modified), 'D' (deleted) or 'T' (now of another type).
	Status byte
	// Mode and ID describe the path afterwards; OldMode and OldID, before.
	Mode    Mode
	ID      string
	OldMode Mode
	OldID   string
}

// After is the path as the change leaves it.
func (c Change) After() Entry {
	return Entry{Path: c.Path, Mode: c.Mode, ID: c.ID}
}

// Changes compares two trees or commits. A rename is a deletion and an addition.
func (r *Repo) Changes(ctx context.Context, from, to string) ([]Change, error) {
	from, fromErr := r.Tree(ctx, from)
	to, toErr := r.Tree(ctx, to)
	if err := cmp.Or(fromErr, toErr); err != nil || from == to {
		return nil, err
	}
	return memoize(r.objects, from+to, func() ([]Change, error) { return listChanges(ctx, r.git, from, to) })
}

func listChanges(ctx context.Context, g runner, from, to string) ([]Change, error) {
	out, err := g.runLarge(ctx, diffTree(from, to, nil, "--raw", "-z"))
	if err != nil {
		return nil, err
	}
	var changes []Change
	for pair := range slices.Chunk(splitNUL(out), 2) {
		f := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		changes = append(changes, Change{Path: pair[1], OldMode: Mode(f[0]), Mode: Mode(f[1]), OldID: f[2], ID: f[3], Status: f[4][0]})
	}
	return changes, nil
}

// Patch returns what Apply, or git apply, needs to turn from into to. With no paths it covers all.
func (r *Repo) Patch(ctx context.Context, from, to string, paths ...string) ([]byte, error) {
	return r.git.runLarge(ctx, diffTree(from, to, paths, "--patch", "--binary"))
}

// Diff is Patch for reading: it only names the binary files that differ, and those above 8 MiB.
func (r *Repo) Diff(ctx context.Context, from, to string, paths ...string) ([]byte, error) {
	return r.git.runLarge(ctx, diffTree(from, to, paths, "--patch"))
}

// StreamPatch writes what Patch returns, without holding it in memory.
func (r *Repo) StreamPatch(ctx context.Context, out io.Writer, from, to string) error {
	return r.git.runTo(ctx, out, diffTree(from, to, nil, "--patch", "--binary"))
}

func diffTree(from, to string, paths []string, format ...string) call {
	return call{args: slices.Concat(
		[]string{"diff-tree", "-r", "--no-renames", "--ignore-submodules=none"}, format,
		[]string{"--end-of-options", from, to, "--"}, paths,
	)}
}
