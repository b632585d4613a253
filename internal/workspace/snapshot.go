package workspace

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang"
)

// Snapshot is a workspace's files as a tree.
type Snapshot struct {
	// Tree is in the Source's repository.
	Tree string
	// Dropped lists what was left out: junk, ignored files, nested repositories
	// and edits inside submodules. A directory ends in a slash.
	Dropped []string
	// Authored are those of Dropped that somebody may have written on purpose, unlike caches and build
	// output. Each is a file.
	Authored []string
	// Refused, if set, is about a part of the change that cannot be taken. Tree has the rest.
	Refused *task.Problem
}

// Snapshot returns the workspace's tree with all that has happened to the files
// since setup, whatever became of commits, branches and the index. A
// *task.Problem means that the files cannot be read at all, which the model may be able to put right.
func (w *Workspace) Snapshot(ctx context.Context) (Snapshot, error) {
	w.index.Lock()
	defer w.index.Unlock()
	start, err := w.source.Repo.Files(ctx, w.state.Commit)
	if err != nil {
		return Snapshot{}, err
	}
	defer start.Close()
	list, err := w.listChanges(ctx, start)
	if err != nil {
		return Snapshot{}, err
	}
	c := &capture{repo: w.source.Repo, start: start, filter: newJunkFilter(start, w.source.Plan, list), residue: w.state.Residue, spool: &spool{dir: string(w.data)}}
	defer c.spool.close()
	c.afterTests = w.afterTests(ctx, list, c.filter)
	unread, err := w.readFiles(ctx, c.spool, c.pathsToRead(list), c.maxSize, c.addFile)
	if err != nil {
		return Snapshot{}, err
	}
	for _, name := range unread {
		if c.isNew(name) && !w.writes.has(name) {
			c.dropped = append(c.dropped, name)
		} else {
			c.refuse(unreadableFile, name)
		}
	}
	c.dropBuilt()
	if err := c.restorePointers(ctx, w.source.lfs); err != nil {
		return Snapshot{}, err
	}
	if err := c.normalize(ctx); err != nil {
		return Snapshot{}, err
	}
	c.dropIncidental()
	tree, err := c.write(ctx, w.source.lfs)
	if err != nil {
		return Snapshot{}, err
	}
	authored, err := w.authoredFiles(ctx, c, list)
	if err != nil {
		return Snapshot{}, err
	}
	dropped := lang.Distinct(slices.Concat(c.dropped, authored, c.refused.paths))
	return Snapshot{Tree: tree, Dropped: dropped, Authored: authored, Refused: c.refused.problem()}, nil
}

// capture gathers one snapshot.
type capture struct {
	repo       *git.Repo
	start      git.FS
	residue    residue
	afterTests residue
	filter     *junkFilter
	spool      *spool

	files   []file
	size    int64
	dropped []string
	// owned are the new paths that setup or the service made.
	owned   []string
	refused refusals
}

// pathsToRead settles all that a name can settle, and returns the paths whose content has to be read.
func (c *capture) pathsToRead(list listing) []string {
	c.refused.add(unreadableDir, list.unreachable...)
	if list.flooded {
		c.refused.add(tooManyFiles, "./")
	}
	for _, name := range list.deleted {
		if gone := (file{Entry: git.Entry{Path: name, Mode: git.ModeAbsent}}); !c.residue.matches(gone) {
			c.files = append(c.files, gone)
		}
	}
	for _, name := range slices.Concat(list.submodules, list.ignored) {
		// Nobody is surprised that ignored junk stays out.
		if !c.residue.excludes(name) && c.filter.junkPath(name) == "" {
			c.dropped = append(c.dropped, name)
		}
	}
	paths := list.modified
	for _, name := range list.added {
		if c.residue.excludes(name) {
			c.owned = append(c.owned, name)
			continue
		}
		nested := strings.HasSuffix(name, "/")
		switch junk := c.filter.junkPath(name); {
		case junk != "":
			c.dropped = append(c.dropped, junk)
		case nested && c.filter.inTestDir(name):
			c.refuse(nestedRepository, name)
		case nested, !git.ValidPath(name):
			c.dropped = append(c.dropped, name)
		default:
			paths = append(paths, name)
		}
	}
	return c.limitCount(paths)
}

func (c *capture) old(name string) git.Entry {
	entry, _ := c.start.Entry(name) // Listing the changes has read its directory already.
	return entry
}

func (c *capture) isNew(name string) bool { return c.old(name).Mode == git.ModeAbsent }

func (c *capture) maxSize(name string) int64 {
	if _, left := c.residue.Left[name]; left || !c.isNew(name) || c.filter.mayBeLarge(name) {
		return git.MaxFileSize
	}
	return largeFileSize
}

func (c *capture) addFile(f file) (kept bool) {
	if isProgram(f) {
		c.filter.noteCompiled(f.Path)
	}
	switch {
	case c.residue.matches(f), f.Entry == c.old(f.Path):
	case c.testsWrote(f), c.isNew(f.Path) && c.isUnwanted(f):
		c.dropped = append(c.dropped, f.Path)
	case f.tooLarge:
		c.refuse(fileTooLarge, f.Path)
	default:
		c.files, c.size = append(c.files, f), c.size+f.size
		c.limitSize()
		return len(c.files) > 0 && c.files[len(c.files)-1].Path == f.Path
	}
	return false
}

// isUnwanted judges a new file by what it is.
func (c *capture) isUnwanted(f file) bool {
	if f.Mode == git.ModeAbsent || f.Mode == git.ModeSymlink && strings.EqualFold(path.Base(f.Path), ".gitmodules") {
		return true // Git cannot store it.
	}
	dir := path.Dir(f.Path)
	return c.filter.hasJunkContent(f, c.residue.Made[dir] || c.afterTests.Made[dir])
}

// dropIncidental drops the new files that only the rest of the change shows to be junk.
func (c *capture) dropIncidental() {
	all := slices.Clone(c.files)
	c.drop(func(f file) bool {
		return c.isNew(f.Path) && (c.filter.isScratchScript(f, all) || c.filter.isStrayLockfile(f, all))
	})
}

// drop takes the junk out of the files, and names it among the dropped.
func (c *capture) drop(isJunk func(file) bool) {
	var junk []file
	junk, c.files = lo.FilterReject(c.files, func(f file, _ int) bool { return isJunk(f) })
	c.dropped = append(c.dropped, lo.Map(junk, func(f file, _ int) string { return f.Path })...)
}

func (c *capture) write(ctx context.Context, lfs []git.LFSFile) (string, error) {
	if len(c.files) == 0 {
		return c.start.Tree(), nil
	}
	if err := c.refuseLFS(ctx, lfs); err != nil {
		return "", err
	}
	tree, err := c.store(ctx, c.files)
	if err != nil {
		return "", err
	}
	return c.keepSubmodules(ctx, tree)
}

// store returns the tree that the workspace began with, changed by the files.
func (c *capture) store(ctx context.Context, files []file) (string, error) {
	contents := lo.FilterMap(files, func(f file, _ int) (git.Content, bool) { return f.forGit(), f.Mode != git.ModeAbsent })
	if _, err := c.repo.StreamBlobs(ctx, contents); err != nil {
		return "", fmt.Errorf("storing the change: %w", err)
	}
	entries := lo.Map(files, func(f file, _ int) git.Entry { return c.withoutSetup(ctx, f.Entry) })
	tree, err := c.repo.WithEntries(ctx, c.start.Tree(), entries)
	if err != nil {
		return "", fmt.Errorf("storing the change: %w", err)
	}
	return tree, nil
}

// withoutSetup takes setup's own edit back out of a file that the model then
// changed too. Where the two cannot be told apart the file is taken whole, as
// is a lockfile, whose lines depend on each other.
func (c *capture) withoutSetup(ctx context.Context, edited git.Entry) git.Entry {
	committed, rewritten := c.old(edited.Path), c.residue.Rewritten[edited.Path]
	if !committed.Mode.Regular() || !rewritten.Mode.Regular() || !edited.Mode.Regular() || ecosystem.IsLockfile(edited.Path) {
		return edited
	}
	if merged, clean := c.repo.ReplayFile(ctx, rewritten, edited, committed); clean {
		return merged
	}
	return edited
}

// keepSubmodules puts back each submodule whose directory has made way for a file.
func (c *capture) keepSubmodules(ctx context.Context, tree string) (string, error) {
	changes, err := c.repo.Changes(ctx, c.start.Tree(), tree)
	if err != nil {
		return "", err
	}
	var lost []git.Entry
	for _, change := range changes {
		if isSubmodule(change) {
			c.refused.add(lostSubmodule, change.Path)
			lost = append(lost, c.old(change.Path))
		}
	}
	return c.repo.WithEntries(ctx, tree, lost)
}
