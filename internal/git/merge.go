package git

import "context"

// Merge merges two commits. Where they conflict, the tree holds conflict markers.
func (r *Repo) Merge(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	out, err := r.git.run(ctx, call{args: []string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--end-of-options", ours, theirs}})
	fields := splitNUL(out)
	switch {
	case err == nil:
		return fields[0], nil, nil
	case isExitStatus1(err) && len(fields) > 0:
		return fields[0], fields[1:], nil
	default:
		return "", nil, err
	}
}

// Replay makes the change between from and to again, on top of onto. Each is a
// tree or a commit. Where they conflict, the tree holds conflict markers.
func (r *Repo) Replay(ctx context.Context, from, to, onto string) (tree string, conflicts []string, err error) {
	// merge-tree can be told its base only from git 2.40 on, so give it a history that has no other.
	base, err := r.Commit(ctx, CommitSpec{Tree: from})
	if err != nil {
		return "", nil, err
	}
	ours, err := r.Commit(ctx, CommitSpec{Tree: onto, Parents: []string{base}})
	if err != nil {
		return "", nil, err
	}
	theirs, err := r.Commit(ctx, CommitSpec{Tree: to, Parents: []string{base}})
	if err != nil {
		return "", nil, err
	}
	return r.Merge(ctx, ours, theirs)
}

// ReplayFile is Replay for three versions of one file. It is not clean if they conflict, or if one is not stored.
func (r *Repo) ReplayFile(ctx context.Context, from, to, onto Entry) (merged Entry, clean bool) {
	var trees [3]string
	for i, entry := range []Entry{from, to, onto} {
		var err error
		if trees[i], err = r.WithEntries(ctx, EmptyTree, []Entry{entry}); err != nil {
			return Entry{}, false
		}
	}
	tree, conflicts, err := r.Replay(ctx, trees[0], trees[1], trees[2])
	if err != nil || len(conflicts) > 0 {
		return Entry{}, false
	}
	entries, err := r.Entries(ctx, tree)
	if err != nil || len(entries) != 1 {
		return Entry{}, false
	}
	return entries[0], true
}
