package engine

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
)

// maxScannedFile is the size above which a file is data, and is not searched for markers.
const maxScannedFile = 8 << 20

var (
	conflictMarker = regexp.MustCompile(`(?m)^(<{7}|>{7})( .*|\r)?$`)
	stashMarker    = regexp.MustCompile(`Updated upstream|Stashed changes`)
)

// unresolved returns the changed paths with a conflict marker that neither the base nor the head had.
func (t *turn) unresolved(ctx context.Context, tree string) ([]string, error) {
	paths, err := ChangedPaths(ctx, t.repo, t.Head, tree)
	if err != nil {
		return nil, err
	}
	var versions []git.FS
	for _, rev := range []string{tree, t.Base, t.Head} {
		files, err := t.repo.Files(ctx, rev)
		if err != nil {
			return nil, fmt.Errorf("looking for conflict markers: %w", err)
		}
		defer files.Close()
		versions = append(versions, files)
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		text := smallFile(versions[0], path)
		return !slices.ContainsFunc(conflictMarker.FindAllStringIndex(text, -1), func(at []int) bool {
			marker := text[at[0]:at[1]]
			// A test, or a new example in a document, may show a conflict on purpose.
			fences := func(text string) int { return strings.Count(text, "```") }
			shown := t.plan.IsTest(path) || fences(text[:at[0]])%2 == 1 && fences(text) > fences(smallFile(versions[2], path))
			if shown && !slices.Contains(t.Conflicts, path) && !stashMarker.MatchString(marker) {
				return false
			}
			old := smallFile(versions[1], path) + "\n" + smallFile(versions[2], path)
			return !slices.Contains(conflictMarker.FindAllString(old, -1), marker)
		})
	}), ctx.Err()
}

// smallFile returns nothing for a file that is large or missing.
func smallFile(files git.FS, path string) string {
	if info, err := files.Stat(path); err != nil || info.Size() > maxScannedFile {
		return ""
	}
	data, _ := files.ReadFile(path) // A directory has no text.
	return string(data)
}
