package workspace

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/git"
)

// refuseLFS refuses new content for a path that Git LFS stores, since only its
// pointer is here and nothing would upload it. A pointer may be moved or deleted.
func (c *capture) refuseLFS(ctx context.Context) error {
	known, dirs := map[string]bool{}, map[string]bool{".": true}
	for _, f := range c.files {
		known[c.old(f.Path).ID] = true
		for _, dir := range parents(f.Path) {
			dirs[dir] = true
		}
	}
	inUse := slices.ContainsFunc(lo.Keys(dirs), func(dir string) bool {
		attributes, _ := c.start.ReadFile(path.Join(dir, ".gitattributes")) // Most directories have none.
		return bytes.Contains(attributes, []byte("filter=lfs"))
	})
	written := lo.FilterMap(c.files, func(f file, _ int) (string, bool) { return f.Path, f.Mode.Regular() && !known[f.ID] })
	if !inUse || len(written) == 0 {
		return nil
	}

	filters, err := c.repo.Attribute(ctx, c.start.Tree(), "filter", written)
	if err != nil {
		return fmt.Errorf("looking for Git LFS paths: %w", err)
	}
	c.refuse(lfsContent, slices.DeleteFunc(written, func(name string) bool { return filters[name] != "lfs" })...)
	return nil
}

func isAttributes(name string) bool { return path.Base(name) == ".gitattributes" }

// normalize gives the files the line endings that git add would store them with.
func (c *capture) normalize(ctx context.Context) error {
	withCRLF := lo.FilterMap(c.files, func(f file, _ int) (git.Added, bool) {
		return git.Added{Old: c.old(f.Path), Stats: f.stats}, f.Mode.Regular() && f.stats.CRLFs > 0
	})
	if len(withCRLF) == 0 {
		return nil
	}
	rules, err := c.store(ctx, slices.DeleteFunc(slices.Clone(c.files), func(f file) bool { return !isAttributes(f.Path) }))
	if err != nil {
		return err
	}
	normalized, err := c.repo.Normalized(ctx, rules, withCRLF)
	if err != nil {
		return fmt.Errorf("reading .gitattributes: %w", err)
	}
	for i, f := range c.files {
		if normalized[f.Path] {
			if err := c.spool.fill(&c.files[i], git.WithLF(f.open()), f.size-f.stats.CRLFs); err != nil {
				return err
			}
		}
	}
	c.files = slices.DeleteFunc(c.files, func(f file) bool { return f.Entry == c.old(f.Path) })
	return nil
}
