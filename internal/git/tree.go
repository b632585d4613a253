package git

import (
	"bytes"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// Entry is a file, symlink or submodule of a tree.
type Entry struct {
	Path string
	Mode Mode
	ID   string
}

// File is content for a path.
type File struct {
	Path    string
	Content []byte
}

// WithFiles returns tree with the files written. A path that exists keeps its mode.
func (r *Repo) WithFiles(ctx context.Context, tree string, files []File) (string, error) {
	view, err := r.Files(ctx, tree)
	if err != nil {
		return "", err
	}
	defer view.Close()
	ids, err := r.WriteBlobs(ctx, lo.Map(files, func(file File, _ int) []byte { return file.Content }))
	if err != nil {
		return "", err
	}
	entries := make([]Entry, len(files))
	for i, file := range files {
		old, err := view.Entry(file.Path)
		if err != nil {
			return "", err
		}
		entries[i] = Entry{Path: file.Path, Mode: ModeFile, ID: ids[i]}
		if old.Mode == ModeExecutable || old.Mode == ModeSymlink {
			entries[i].Mode = old.Mode
		}
	}
	return r.WithEntries(ctx, tree, entries)
}

// Overlay returns onto with the paths as they are in from; those that from
// lacks are deleted. A directory stands for all that is in it.
func (r *Repo) Overlay(ctx context.Context, onto, from string, paths []string) (string, error) {
	changes, err := r.Changes(ctx, onto, from)
	if err != nil {
		return "", err
	}
	chosen := lo.Keyify(paths)
	var entries []Entry
	for _, change := range changes {
		for path := change.Path; path != "."; path = filepath.Dir(path) {
			if lo.HasKey(chosen, path) {
				entries = append(entries, change.After())
				break
			}
		}
	}
	return r.WithEntries(ctx, onto, entries)
}

// Apply returns tree with the patch applied, or an error if any of it does not fit.
func (r *Repo) Apply(ctx context.Context, tree string, patch []byte) (string, error) {
	if len(patch) == 0 {
		return r.Tree(ctx, tree)
	}
	return trimNewline(r.git.onIndex(ctx, tree,
		call{args: []string{"apply", "--cached", "--whitespace=nowarn"}, stdin: bytes.NewReader(patch)},
		call{args: []string{"write-tree"}}))
}

// Attribute returns the value that the .gitattributes files of tree give each path.
func (r *Repo) Attribute(ctx context.Context, tree, name string, paths []string) (map[string]string, error) {
	answers, err := checkAttributes(ctx, r.git, tree, paths, name)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for row := range slices.Chunk(answers, 3) {
		values[row[0]] = row[2]
	}
	return values, nil
}

var (
	// invisible matches the characters that macOS ignores in a file name.
	invisible = regexp.MustCompile(`[\x{200c}-\x{200f}\x{202a}-\x{202e}\x{206a}-\x{206f}\x{feff}]`)
	// gitDirName matches the names that some file system takes for ".git".
	gitDirName = regexp.MustCompile(`(?i)(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])`)
)

// ValidPath reports whether a tree can hold path: it stays inside the tree, and out of any .git directory.
func ValidPath(path string) bool {
	return !strings.Contains(path, "\x00") &&
		!gitDirName.MatchString(invisible.ReplaceAllString(path, "")) &&
		!slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." || name == ".." })
}

// checkAttributes returns a path, a name and a value for each path and attribute.
func checkAttributes(ctx context.Context, g runner, tree string, paths []string, names ...string) ([]string, error) {
	args := append([]string{"check-attr", "--cached", "-z", "--stdin"}, names...)
	out, err := g.onIndex(ctx, tree, call{args: args, stdin: strings.NewReader(strings.Join(paths, "\x00"))})
	return splitNUL(out), err
}
