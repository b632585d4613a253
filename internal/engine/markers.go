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
	proseFile      = regexp.MustCompile(`(?i)\.(mdx?|rst|adoc|txt|eml|mbox)$`)
	stashMarker    = regexp.MustCompile(`Updated upstream|Stashed changes`)
)

// HasConflictMarker reports whether a line of a file opens or closes a conflict. In prose, a row of ">" or "<"
// may underline a heading or quote mail, so there it takes the labelled line with which git opens a conflict, or git stash's.
func HasConflictMarker(path, text string) bool {
	return slices.ContainsFunc(conflictMarker.FindAllString(text, -1), func(marker string) bool {
		return !proseFile.MatchString(path) || strings.HasPrefix(marker, "<<<<<<< ") || stashMarker.MatchString(marker)
	})
}

// filesWithNewMarkers returns the changed paths with a conflict marker that neither the base nor the head had.
func (p *Project) filesWithNewMarkers(ctx context.Context, tree string) ([]string, error) {
	paths, err := ChangedPaths(ctx, p.repo, p.job.Head, tree)
	if err != nil {
		return nil, err
	}
	var versions []git.FS
	for _, rev := range []string{tree, p.job.Base, p.job.Head} {
		files, err := p.repo.Files(ctx, rev)
		if err != nil {
			return nil, fmt.Errorf("looking for conflict markers: %w", err)
		}
		defer files.Close()
		versions = append(versions, files)
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		text, inConflict := smallFile(versions[0], path), slices.Contains(p.job.Conflicts, path)
		return !inConflict && !HasConflictMarker(path, text) ||
			!hasNewMarker(text, smallFile(versions[1], path), smallFile(versions[2], path), p.env.Plan.IsTest(path), inConflict)
	}), ctx.Err()
}

// hasNewMarker compares a file's text with its versions in the base and the head. A test, or a new example
// in a document, may show a conflict on purpose, unless the file was in conflict or git stash wrote the marker.
func hasNewMarker(text, base, head string, isTest, inConflict bool) bool {
	fences := func(text string) int { return strings.Count(text, "```") }
	old := conflictMarker.FindAllString(base+"\n"+head, -1)
	return slices.ContainsFunc(conflictMarker.FindAllStringIndex(text, -1), func(at []int) bool {
		marker := text[at[0]:at[1]]
		inNewExample := fences(text[:at[0]])%2 == 1 && fences(text) > fences(head)
		onPurpose := (isTest || inNewExample) && !inConflict && !stashMarker.MatchString(marker)
		return !onPurpose && !slices.Contains(old, marker)
	})
}

// smallFile returns nothing for a file that is large or missing.
func smallFile(files git.FS, path string) string {
	if info, err := files.Stat(path); err != nil || info.Size() > maxScannedFile {
		return ""
	}
	data, _ := files.ReadFile(path) // A directory has no text.
	return string(data)
}
