package discussion

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
)

// threads returns a point for each thread with something new in it. In a resolved one, that takes a /fix.
func (s feedbackFilter) threads(ctx context.Context, pull int, comments []github.ReviewComment) ([]Point, error) {
	slices.SortFunc(comments, func(a, b github.ReviewComment) int {
		return cmp.Or(cmp.Compare(a.Root(), b.Root()), cmp.Compare(a.ID, b.ID))
	})
	byThread := lo.PartitionBy(comments, github.ReviewComment.Root)
	points := lo.FilterMap(byThread, func(thread []github.ReviewComment, _ int) (Point, bool) { return s.thread(thread) })
	if len(points) == 0 {
		return nil, nil
	}

	// Where GraphQL is refused, every thread counts as open and none can be resolved, but each is answered.
	threads, err := s.github.ReviewThreads(ctx, pull)
	if err != nil && !github.IsRefusal(err) {
		return nil, fmt.Errorf("reading the review threads: %w", err)
	}
	byRoot := lo.KeyBy(threads, func(thread github.Thread) int64 { return thread.Root })
	open := points[:0]
	for _, point := range points {
		if thread := byRoot[point.ThreadComments[0]]; !thread.Resolved || point.Commanded {
			point.ThreadID = thread.NodeID
			open = append(open, point)
		}
	}
	return open, nil
}

// thread makes a point of a thread's newest comment that needs an answer, with what led up to it.
func (s feedbackFilter) thread(comments []github.ReviewComment) (point Point, found bool) {
	var (
		said      []task.Comment
		items     []string
		ids       []int64
		asked     bool
		commanded bool
	)
	for _, c := range comments {
		ids = append(ids, c.ID)
		if s.needsAnswer(InlineComment, c.Comment, asked) {
			point, found = s.point(InlineComment, c.Comment), true
			point.Thread = slices.Clone(said)
			items = append(items, point.Items...)
			commanded = commanded || point.Commanded
		}
		if s.isSelf(c.User) || s.isTrusted(c.User) {
			said = append(said, s.comment(c.Comment))
			asked = s.isSelf(c.User) && strings.Contains(c.Body, "?")
		}
	}
	root := comments[0]
	point.Items, point.ThreadComments, point.Commanded = items, ids, commanded
	point.Path, point.Hunk, point.StartLine, point.Line = root.Path, root.DiffHunk, root.StartLine, root.Line
	if root.Outdated() {
		point.Outdated, point.Commit = true, root.OriginalCommitID
		point.StartLine, point.Line = root.OriginalStartLine, root.OriginalLine
	}
	return point, found
}
