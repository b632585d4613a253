package workspace

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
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
	inUse := false
	for dir := range dirs {
		attributes, _ := c.start.ReadFile(path.Join(dir, ".gitattributes")) // Most directories have none.
		inUse = inUse || bytes.Contains(attributes, []byte("filter=lfs"))
	}
	var written []string
	for _, f := range c.files {
		if f.Mode.Regular() && !known[f.ID] {
			written = append(written, f.Path)
		}
	}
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
