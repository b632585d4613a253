package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// WithEntries returns tree with the entries put in place of whatever is in
// their way. An entry with ModeAbsent deletes its path. Only the directories on
// the way are rewritten, so the cost does not grow with the tree.
func (r *Repo) WithEntries(ctx context.Context, tree string, entries []Entry) (string, error) {
	for _, entry := range entries {
		if !ValidPath(entry.Path) {
			return "", fmt.Errorf("git cannot store the path %q", entry.Path)
		}
	}
	tree, err := r.Tree(ctx, tree)
	if err != nil || len(entries) == 0 {
		return tree, err
	}
	writer, err := r.git.startBatch(ctx, "mktree", "-z", "--batch")
	if err != nil {
		return "", err
	}
	id, err := editTree(ctx, r.objects, writer, tree, entries)
	if err = errors.Join(writer.close(), err); err != nil {
		return "", err
	}
	return id, nil
}

// editTree applies entries, whose paths are relative to the tree.
func editTree(ctx context.Context, objects *objectCache, writer *batchProcess, tree string, entries []Entry) (string, error) {
	children, err := objects.children(ctx, tree)
	if err != nil {
		return "", err
	}
	deeper := map[string][]Entry{}
	for _, entry := range entries {
		name, rest, nested := strings.Cut(entry.Path, "/")
		switch {
		case nested:
			deeper[name] = append(deeper[name], Entry{Path: rest, Mode: entry.Mode, ID: entry.ID})
		case entry.Mode != ModeAbsent:
			children[name] = entry
		case children[name].Mode != modeDir:
			delete(children, name)
		}
	}
	for name, entries := range deeper {
		before := EmptyTree
		if children[name].Mode == modeDir {
			before = children[name].ID
		}
		switch after, err := editTree(ctx, objects, writer, before, entries); {
		case err != nil:
			return "", err
		case after != EmptyTree:
			children[name] = Entry{Mode: modeDir, ID: after}
		case before != EmptyTree:
			delete(children, name)
		}
	}
	return writeTree(writer, children)
}

var objectKinds = map[Mode]string{modeDir: "tree", ModeSubmodule: "commit"}

func writeTree(writer *batchProcess, children map[string]Entry) (string, error) {
	var listing bytes.Buffer
	for name, child := range children {
		kind := cmp.Or(objectKinds[child.Mode], "blob")
		fmt.Fprintf(&listing, "%s %s %s\t%s\x00", child.Mode, kind, child.ID, name)
	}
	return writer.ask(listing.String() + "\x00")
}
