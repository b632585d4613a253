package publish

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A change that waits for approval starts in the status comment, and goes on in comments of its own.
const (
	firstPartBytes = 12000
	laterPartBytes = 40000
	maxParts       = 8
)

// parts splits a diff, at the end of a line where it can.
func parts(diff string) (split []string) {
	for room := firstPartBytes; len(diff) > room; room = laterPartBytes {
		end := strings.LastIndexByte(diff[:room], '\n') + 1
		if end == 0 {
			for end = room; end > room-utf8.UTFMax && !utf8.RuneStart(diff[end]); {
				end--
			}
		}
		split, diff = append(split, diff[:end]), diff[end:]
	}
	return append(split, diff)
}

// FitsComments reports whether comments show all of a diff that waits for approval.
func FitsComments(diff string) bool { return len(parts(diff)) <= maxParts }

// ShowRestOfDiff posts, once for each run, what the status comment has no room for of such a diff.
func (p *Publisher) ShowRestOfDiff(ctx context.Context, runID string, page int, diff string) error {
	if page == 0 || !FitsComments(diff) {
		return nil
	}
	all := parts(diff)
	for i, text := range all[1:] {
		part := struct {
			Number, Of int
			Text       string
		}{i + 2, len(all), text}
		name := fmt.Sprintf("%s/shown/%d/%x/%d", runID, page, sha256.Sum256([]byte(diff)), part.Number)
		if err := p.Notify(ctx, name, page, 0, notice("shown-part", part)); err != nil {
			return err
		}
	}
	return nil
}

// DiffParts is BuildDiff as the comments divide it.
func (v statusView) DiffParts() []string { return parts(v.BuildDiff) }

// DiffFits reports whether they hold all of it.
func (v statusView) DiffFits() bool { return FitsComments(v.BuildDiff) }
