package workspace

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/agentfix/agentfix/internal/git"
)

func isAttributes(name string) bool { return path.Base(name) == ".gitattributes" }

// normalize gives the files the line endings that git add would store them with.
func (c *capture) normalize(ctx context.Context) error {
	var withCRLF []git.Added
	for _, f := range c.files {
		if f.Mode.Regular() && f.stats.CRLFs > 0 {
			withCRLF = append(withCRLF, git.Added{Old: c.old(f.Path), Stats: f.stats})
		}
	}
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
