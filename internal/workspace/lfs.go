package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	// lfsDir is where a sandbox has the repository's Git LFS objects, read-only. Git LFS itself looks there, beside objectsDir.
	lfsDir = "/agentfix/lfs"
	// maxLFSSize bounds the Git LFS content of one turn. The smallest files come first.
	maxLFSSize = 2 << 30
)

// fetchLFS gets the content of the Git LFS files of the base and the head, and notes what it cannot get.
func (s *Source) fetchLFS(ctx context.Context) error {
	for _, commit := range lang.Distinct([]string{s.Base, cmp.Or(s.Head, s.Base)}) {
		files, err := s.Repo.LFSFiles(ctx, commit)
		if err != nil {
			return fmt.Errorf("looking for Git LFS files: %w", err)
		}
		s.lfs = append(s.lfs, files...)
	}
	wanted, tooLarge := withinSize(s.lfs, maxLFSSize)
	s.noteLackingLFS(s.lackingLFS(tooLarge), fmt.Sprintf("agentfix fetches at most %d GiB", maxLFSSize>>30))

	if wanted = s.lackingLFS(wanted); len(wanted) > 0 && s.Checkout != "" {
		if err := s.Repo.ImportLFS(ctx, s.Checkout, wanted); err != nil {
			return fmt.Errorf("reading the checkout's Git LFS files: %w", err)
		}
		wanted = s.lackingLFS(wanted)
	}
	if len(wanted) == 0 {
		return nil
	}
	why := "the checkout lacks it. Run `git lfs pull`"
	if s.Remote.URL != "" {
		var objects []git.LFSObject
		for _, file := range wanted {
			objects = append(objects, file.LFSObject)
		}
		if err := s.Repo.FetchLFS(ctx, s.Remote, slices.Compact(objects)); err != nil {
			why = markup.Code(markup.Head(err.Error(), 300))
		}
	}
	s.noteLackingLFS(s.lackingLFS(wanted), why)
	return ctx.Err()
}

// withinSize sorts the files by size and content, and splits them where their distinct content passes a bound.
func withinSize(files []git.LFSFile, most int64) (within, beyond []git.LFSFile) {
	slices.SortFunc(files, func(a, b git.LFSFile) int { return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.OID, b.OID)) })
	for i, file := range files {
		if i == 0 || file.LFSObject != files[i-1].LFSObject {
			most -= file.Size
		}
		if most < 0 {
			return files[:i], files[i:]
		}
	}
	return files, nil
}

func (s *Source) lackingLFS(files []git.LFSFile) []git.LFSFile {
	return slices.DeleteFunc(slices.Clone(files), func(file git.LFSFile) bool { return s.Repo.HasLFS(file.LFSObject) })
}

func (s *Source) noteLackingLFS(files []git.LFSFile, why string) {
	var paths []string
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	if len(paths) > 0 {
		s.lfsNotes = append(s.lfsNotes, fmt.Sprintf("Git LFS content is missing for %s: %s.", codeList(lang.Distinct(paths)), why))
	}
}

func (s *Source) lfsMounts() []sandbox.Mount {
	dir, _ := filepath.Abs(s.Repo.LFSDir()) // Stat fails too if this does.
	if _, err := os.Stat(dir); err != nil {
		return nil
	}
	return []sandbox.Mount{{Source: dir, Target: lfsDir}}
}

// exportLFS fills in the Git LFS files of a checkout that no sandbox has seen, and returns the objects that it lacks.
func (s *Source) exportLFS(ctx context.Context, commit, dir string) ([]git.LFSObject, error) {
	if len(s.lfs) == 0 {
		return nil, nil
	}
	files, err := s.Repo.LFSFiles(ctx, commit)
	if err != nil {
		return nil, err
	}
	return s.Repo.ExportLFS(files, dir)
}

// restorePointers does for known content what Git LFS would do on git add, so that a file can be moved or copied.
func (c *capture) restorePointers(ctx context.Context, known []git.LFSFile) error {
	pointers := map[string]string{}
	for _, f := range c.files {
		if !f.Mode.Regular() || !slices.ContainsFunc(known, func(k git.LFSFile) bool { return k.Size == f.size }) {
			continue
		}
		sum := sha256.New()
		if _, err := io.Copy(sum, f.open()); err != nil {
			return err
		}
		oid := hex.EncodeToString(sum.Sum(nil))
		for _, k := range known {
			if k.OID == oid && (pointers[f.Path] == "" || k.ID == c.old(f.Path).ID) {
				pointers[f.Path] = k.ID
			}
		}
	}
	if len(pointers) == 0 {
		return nil
	}
	inLFS, err := c.storedInLFS(ctx)
	for i, f := range c.files {
		if pointers[f.Path] != "" && inLFS[f.Path] {
			pointer, readErr := c.repo.Blob(ctx, pointers[f.Path])
			err = errors.Join(err, readErr, c.spool.fill(&c.files[i], bytes.NewReader(pointer), int64(len(pointer))))
		}
	}
	c.files = slices.DeleteFunc(c.files, func(f file) bool { return f.Entry == c.old(f.Path) })
	return err
}

// refuseLFS refuses new content for a path that Git LFS stores, since nothing would upload it.
func (c *capture) refuseLFS(ctx context.Context, known []git.LFSFile) error {
	inLFS, err := c.storedInLFS(ctx)
	if err != nil || len(inLFS) == 0 {
		return err
	}
	stored := map[string]bool{}
	for _, k := range known {
		stored[k.ID] = true
	}
	for _, f := range c.files {
		stored[c.old(f.Path).ID] = true
	}
	var written []string
	for _, f := range c.files {
		if f.Mode.Regular() && inLFS[f.Path] && !stored[f.ID] {
			written = append(written, f.Path)
		}
	}
	c.refuse(lfsContent, written...)
	return nil
}

// storedInLFS returns those of the files that belong in Git LFS, by the attributes before the change or after it.
func (c *capture) storedInLFS(ctx context.Context) (map[string]bool, error) {
	var paths []string
	var edited []file
	inUse, dirs := false, map[string]bool{".": true}
	for _, f := range c.files {
		paths = append(paths, f.Path)
		for _, dir := range parents(f.Path) {
			dirs[dir] = true
		}
		if isAttributes(f.Path) {
			edited, inUse = append(edited, f), inUse || git.UsesLFS(f.head(largeFileSize))
		}
	}
	for dir := range dirs {
		attributes, _ := c.start.ReadFile(path.Join(dir, ".gitattributes")) // Most directories have none.
		inUse = inUse || git.UsesLFS(attributes)
	}
	if !inUse || len(paths) == 0 {
		return nil, nil
	}
	after, err := c.store(ctx, edited)
	if err != nil {
		return nil, err
	}
	inLFS := map[string]bool{}
	for _, tree := range lang.Distinct([]string{c.start.Tree(), after}) {
		filters, err := c.repo.Attribute(ctx, tree, "filter", paths)
		if err != nil {
			return nil, fmt.Errorf("looking for Git LFS paths: %w", err)
		}
		for name, filter := range filters {
			inLFS[name] = inLFS[name] || filter == "lfs"
		}
	}
	return inLFS, nil
}
