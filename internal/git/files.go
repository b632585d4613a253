package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"
)

// FS shows one tree as files, and is safe for concurrent use. A symlink is
// followed only while it stays in the tree; any other leads to fs.ErrNotExist.
// A submodule is an empty directory.
type FS interface {
	fs.ReadFileFS
	fs.ReadDirFS
	fs.StatFS
	fs.ReadLinkFS
	// Tree is the id of the tree.
	Tree() string
	// Paths lists every file and symlink.
	Paths() ([]string, error)
	// Entry describes a path without following any symlink. Its Mode is ModeAbsent for a directory or for nothing.
	Entry(path string) (Entry, error)
	Close() error
}

// Files opens a commit or a tree, until Close or the end of the context.
func (r *Repo) Files(ctx context.Context, rev string) (FS, error) {
	id, err := r.Tree(ctx, rev)
	if err != nil {
		return nil, err
	}
	root := Entry{Path: ".", Mode: modeDir, ID: id}
	return &treeFS{ctx: ctx, repo: r, root: root, release: r.objects.hold(), dirs: map[string]map[string]Entry{}}, nil
}

// treeFS reads directories as they are asked for, so its cost does not grow with the tree.
type treeFS struct {
	// ctx is here because the methods of fs.FS take none.
	ctx     context.Context
	repo    *Repo
	root    Entry
	release func()

	mu   sync.Mutex
	dirs map[string]map[string]Entry
}

func (t *treeFS) Close() error {
	t.release()
	return nil
}

func (t *treeFS) Tree() string { return t.root.ID }

func (t *treeFS) Paths() ([]string, error) {
	return memoize(t.repo.objects, t.root.ID, func() ([]string, error) {
		entries, err := t.repo.Entries(t.ctx, t.root.ID)
		return lo.FilterMap(entries, func(e Entry, _ int) (string, bool) { return e.Path, e.Mode != ModeSubmodule }), err
	})
}

func (t *treeFS) Entry(name string) (Entry, error) {
	entry := t.root
	for part := range strings.SplitSeq(name, "/") {
		children, err := t.children(entry)
		if err != nil {
			return Entry{}, err
		}
		entry = children[part]
	}
	if entry.Mode == "" || entry.Mode == modeDir {
		entry = Entry{Mode: ModeAbsent}
	}
	entry.Path = name
	return entry, nil
}

func (t *treeFS) ReadFile(name string) ([]byte, error) {
	entry, err := t.find(name, true)
	if err == nil && entry.isDir() {
		err = errIsDir
	}
	if err != nil {
		return nil, pathError("read", name, err)
	}
	data, err := t.content(entry)
	return data, pathError("read", name, err)
}

func (t *treeFS) ReadLink(name string) (string, error) {
	entry, err := t.find(name, false)
	if err == nil && entry.Mode != ModeSymlink {
		err = fs.ErrInvalid
	}
	if err != nil {
		return "", pathError("readlink", name, err)
	}
	target, err := t.content(entry)
	return string(target), pathError("readlink", name, err)
}

func (t *treeFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entry, err := t.find(name, true)
	if err == nil && !entry.isDir() {
		err = errNotDir
	}
	if err != nil {
		return nil, pathError("readdir", name, err)
	}
	children, err := t.children(entry)
	list := lo.Map(slices.Sorted(maps.Keys(children)), func(child string, _ int) fs.DirEntry { return fs.FileInfoToDirEntry(fileInfo{t, children[child]}) })
	return list, pathError("readdir", name, err)
}

func (t *treeFS) Stat(name string) (fs.FileInfo, error)  { return t.stat(name, true) }
func (t *treeFS) Lstat(name string) (fs.FileInfo, error) { return t.stat(name, false) }

func (t *treeFS) stat(name string, followLast bool) (fs.FileInfo, error) {
	entry, err := t.find(name, followLast)
	if err != nil {
		return nil, pathError("stat", name, err)
	}
	entry.Path = path.Base(name)
	return fileInfo{t, entry}, nil
}

const maxSymlinks = 40

var (
	errIsDir    = errors.New("it is a directory")
	errNotDir   = errors.New("it is not a directory")
	errBadLinks = fmt.Errorf("a symlink loops or leaves the repository: %w", fs.ErrNotExist)
)

func (t *treeFS) find(name string, followLast bool) (Entry, error) {
	if !fs.ValidPath(name) {
		return Entry{}, fs.ErrInvalid
	}
	trail, links := []Entry{t.root}, 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		part := rest[0]
		rest = rest[1:]
		switch {
		case part == "" || part == ".":
			continue
		case part == ".." && len(trail) == 1:
			return Entry{}, errBadLinks
		case part == "..":
			trail = trail[:len(trail)-1]
			continue
		}
		children, err := t.children(trail[len(trail)-1])
		if err != nil {
			return Entry{}, err
		}
		entry, ok := children[part]
		if !ok {
			return Entry{}, fs.ErrNotExist
		}
		if entry.Mode != ModeSymlink || len(rest) == 0 && !followLast {
			trail = append(trail, entry)
			continue
		}
		target, err := t.content(entry)
		if err != nil {
			return Entry{}, err
		}
		if links++; links > maxSymlinks || path.IsAbs(string(target)) {
			return Entry{}, errBadLinks
		}
		rest = append(strings.Split(string(target), "/"), rest...)
	}
	return trail[len(trail)-1], nil
}

// children returns nothing for what is not a directory.
func (t *treeFS) children(dir Entry) (children map[string]Entry, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if dir.Mode == modeDir && t.dirs[dir.ID] == nil {
		t.dirs[dir.ID], err = t.repo.objects.children(t.ctx, dir.ID)
	}
	return t.dirs[dir.ID], err
}

func (t *treeFS) content(file Entry) ([]byte, error) {
	return read(t.ctx, t.repo.objects, func(o objectReader) ([]byte, error) { return o.content(file.ID) })
}

func (e Entry) isDir() bool {
	return e.Mode == modeDir || e.Mode == ModeSubmodule
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}
