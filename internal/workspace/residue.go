package workspace

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
)

// Past these numbers of files, what setup did is taken to be wholesale.
const (
	maxWatchedFiles   = 1000
	maxMergeableFiles = 100
)

// residue is how setup and the service made the files differ from the commit.
// Its maps are shared between sandboxes, and are replaced rather than changed.
type residue struct {
	// Rewritten has the tracked files that were changed or deleted.
	Rewritten map[string]git.Entry
	// Left has the new files, and directories with a final slash. Only for an
	// entry with an ID is a later change noticed.
	Left map[string]git.Entry
	// Made has the new directories that hold any of them.
	Made map[string]bool
}

func (r residue) rewrote(path string) bool { return lo.HasKey(r.Rewritten, path) }

func (r residue) without(path string) residue {
	if r.rewrote(path) {
		r.Rewritten = maps.Clone(r.Rewritten)
		delete(r.Rewritten, path)
	}
	return r
}

// excludes reports a path that stays out of the change whatever happens to it.
func (r residue) excludes(name string) bool {
	if entry, ok := r.Left[name]; ok {
		return entry.ID == ""
	}
	return slices.ContainsFunc(parents(name), func(dir string) bool { return lo.HasKey(r.Left, dir+"/") })
}

// matches reports whether a file is still as setup left it.
func (r residue) matches(now file) bool {
	then, ok := r.Rewritten[now.Path]
	if !ok {
		then = r.Left[now.Path]
	}
	return then == now.Entry
}

// recordResidue notes how the files differ from the commit now, so that no snapshot takes that for a change.
func (w *Workspace) recordResidue(ctx context.Context) error {
	start, err := w.source.Repo.Files(ctx, w.state.Commit)
	if err != nil {
		return err
	}
	defer start.Close()
	list, err := w.listChanges(ctx, start)
	if err != nil {
		return err
	}
	found := residue{Rewritten: map[string]git.Entry{}, Left: map[string]git.Entry{}, Made: map[string]bool{}}
	for _, name := range slices.Concat(list.deleted, list.modified) {
		found.Rewritten[name] = git.Entry{Path: name, Mode: git.ModeAbsent}
	}
	for _, name := range slices.Concat(list.ignored, list.submodules) {
		found.Left[name] = git.Entry{}
	}
	watched := found.addNew(list.added, newJunkFilter(start, w.source.Plan, list))

	// Rewritten content is kept in order to tell it from the model's own edit of the same file.
	var mergeable []git.Content
	contents := &spool{dir: string(w.data)}
	defer contents.close()
	_, err = w.readFiles(ctx, contents, slices.Concat(list.modified, watched), func(string) int64 { return git.MaxFileSize }, func(f file) (keep bool) {
		committed, _ := start.Entry(f.Path) // Listing the changes has read its directory already.
		switch {
		case f.Entry == committed: // Git doubts a file that is stored with other line endings than it would give it.
			delete(found.Rewritten, f.Path)
		case found.rewrote(f.Path):
			found.Rewritten[f.Path] = f.Entry
			if keep = len(list.modified) <= maxMergeableFiles && f.size <= largeFileSize; keep {
				mergeable = append(mergeable, f.forGit())
			}
		case !f.stats.NUL: // A database, say, changes whenever the tests run.
			found.Left[f.Path] = f.Entry
		}
		return keep
	})
	if err != nil {
		return err
	}
	w.state.Residue = found
	_, err = w.source.Repo.StreamBlobs(ctx, mergeable)
	return err
}

// recordServiceFiles adds what the service has made to the residue. It goes on writing to those files, so none is watched.
func (w *Workspace) recordServiceFiles(ctx context.Context) error {
	before := w.state.Residue.Left
	if err := w.recordResidue(ctx); err != nil {
		return err
	}
	for name := range w.state.Residue.Left {
		if _, ok := before[name]; !ok {
			w.state.Residue.Left[name] = git.Entry{}
		}
	}
	return nil
}

// addNew records new paths, and returns the files among them that the model might mean to change and commit.
func (r residue) addNew(added []string, filter *junkFilter) (watched []string) {
	for _, name := range added {
		if junk := filter.junkPath(name); junk != "" {
			r.Left[junk] = git.Entry{}
			continue
		}
		r.Left[name] = git.Entry{}
		for _, dir := range parents(name) {
			if !filter.tracked(dir) {
				r.Made[dir] = true
			}
		}
		// A project that does not track its lockfile does not want one.
		if !strings.HasSuffix(name, "/") && !ecosystem.IsLockfile(name) {
			watched = append(watched, name)
		}
	}
	if len(watched) > maxWatchedFiles {
		return nil
	}
	return watched
}

// parents lists the directories above a path, outermost first.
func parents(name string) []string {
	var dirs []string
	for dir := path.Dir(strings.TrimSuffix(name, "/")); dir != "." && dir != "/"; dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}
