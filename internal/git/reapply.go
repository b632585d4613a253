package git

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Moved is a change that has been made again on other files.
type Moved struct {
	Tree string
	// Conflicts are the paths where it did not fit. Text files among them hold conflict markers.
	Conflicts []string
	// Dropped are the paths that it leaves out, since they would bring back a file that is gone.
	Dropped []string
}

// Reapply is Replay across rewritten history. It takes from the patch only the lines that it adds, so
// nothing that was purged returns, not even between conflict markers. Edits to a file that onto lacks are
// dropped, as are copies of one. The patch was made on from, which the repository need not have.
func (r *Repo) Reapply(ctx context.Context, from string, patch []byte, onto string) (Moved, error) {
	parts, err := splitPatch(patch)
	if err != nil {
		return Moved{}, err
	}
	files, err := r.Files(ctx, onto)
	if err != nil {
		return Moved{}, err
	}
	defer files.Close()
	gone, err := r.goneBlobs(ctx, from, parts, files)
	if err != nil {
		return Moved{}, err
	}

	var (
		moved   Moved
		exact   []byte
		merged  []File
		deleted string
	)
	for _, part := range parts {
		path := part.path()
		now, err := files.Entry(path)
		if err != nil {
			return Moved{}, err
		}
		// A change of type is a deletion and then an addition.
		absent := now.Mode == ModeAbsent || now.isDir() && part.IsNew || path == deleted
		switch {
		case absent && part.IsDelete, !absent && abbreviates(part.NewOIDPrefix, now.ID):
		case absent && (!part.IsNew || slices.ContainsFunc(gone, func(id string) bool { return abbreviates(part.NewOIDPrefix, id) })):
			moved.Dropped = append(moved.Dropped, path)
		case absent, part.OldOIDPrefix == "", abbreviates(part.OldOIDPrefix, now.ID):
			if exact = append(exact, part.text...); part.IsDelete {
				deleted = path
			}
		case part.IsBinary, part.IsDelete, !now.Mode.Regular():
			moved.Conflicts = append(moved.Conflicts, path)
		default:
			content, err := r.Blob(ctx, now.ID)
			if err != nil {
				return Moved{}, err
			}
			text, clean := applyHunks(string(content), part.TextFragments)
			if merged = append(merged, File{Path: path, Content: []byte(text)}); !clean {
				moved.Conflicts = append(moved.Conflicts, path)
			}
		}
	}
	if moved.Tree, err = r.Apply(ctx, files.Tree(), exact); err == nil && len(merged) > 0 {
		moved.Tree, err = r.WithFiles(ctx, moved.Tree, merged)
	}
	return moved, err
}

// goneBlobs lists the contents of the files that from had and onto lacks, as far as they can be known.
func (r *Repo) goneBlobs(ctx context.Context, from string, parts []filePatch, onto FS) (ids []string, err error) {
	for _, part := range parts {
		if now, err := onto.Entry(part.path()); err == nil && now.Mode == ModeAbsent && part.IsDelete {
			ids = append(ids, part.OldOIDPrefix)
		}
	}
	if from != "" && r.Has(ctx, from) {
		changes, err := r.Changes(ctx, from, onto.Tree())
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			if change.Mode == ModeAbsent {
				ids = append(ids, change.OldID)
			}
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return abbreviates(id, BlobID(nil)) }), nil
}

// Copies maps each file that is new in to, and has the very content of a file in from, to that file.
func (r *Repo) Copies(ctx context.Context, from, to string) (map[string]string, error) {
	out, err := r.git.run(ctx, call{args: []string{
		"diff-tree", "-r", "-z", "--name-status", "-C100%", "--find-copies-harder", "--no-rename-empty", "--diff-filter=CR", "--end-of-options", from, to,
	}})
	if err != nil {
		return nil, err
	}
	sources := map[string]string{}
	for row := range slices.Chunk(splitNUL(out), 3) { // status, source, copy
		sources[row[2]] = row[1]
	}
	return sources, nil
}

// abbreviates reports whether an abbreviated id stands for this one.
func abbreviates(prefix, id string) bool { return prefix != "" && strings.HasPrefix(id, prefix) }

// filePatch is the part of a patch that concerns one file.
type filePatch struct {
	*gitdiff.File
	text []byte
}

func (p filePatch) path() string {
	if p.IsDelete {
		return p.OldName
	}
	return p.NewName
}

func splitPatch(patch []byte) (parts []filePatch, err error) {
	for len(patch) > 0 {
		// Each line of a hunk has a prefix, so none can pass for a header.
		end := bytes.Index(patch, []byte("\ndiff --git ")) + 1
		if end == 0 {
			end = len(patch)
		}
		parsed, _, err := gitdiff.Parse(bytes.NewReader(patch[:end]))
		if err != nil {
			return nil, fmt.Errorf("reading the patch: %w", err)
		}
		for _, file := range parsed {
			parts = append(parts, filePatch{file, patch[:end]})
		}
		patch = patch[end:]
	}
	return parts, nil
}
