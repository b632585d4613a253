package discussion

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
)

// ItemKind tells apart GitHub's three kinds of feedback, whose ids may coincide.
type ItemKind string

// The kinds of feedback.
const (
	ConversationComment ItemKind = "comment"
	ReviewBody          ItemKind = "review"
	InlineComment       ItemKind = "review_comment"
)

// Item names one comment or review.
func Item(kind ItemKind, id int64) string { return fmt.Sprintf("%s/%d", kind, id) }

// Point is feedback that needs one answer: a comment, the body of a review,
// or all that is new in a thread.
type Point struct {
	task.Feedback
	// Items names the comments that the answer settles.
	Items []string    `json:"items"`
	From  github.User `json:"from"`
	URL   string      `json:"url"`
	// ThreadID and ThreadComments are set for a thread. The first comment is its root.
	ThreadID       string  `json:"thread_id,omitempty"`
	ThreadComments []int64 `json:"thread_comments,omitempty"`
	// Commanded is set when a person wrote /fix in it.
	Commanded bool `json:"commanded,omitempty"`
}

// Newest names the latest of its comments.
func (p Point) Newest() string { return p.Items[len(p.Items)-1] }

// Feedback is what stands on a pull request.
type Feedback struct {
	// Points are unanswered, threads first.
	Points []Point
	// Listed holds every item that GitHub listed, whoever wrote it.
	Listed map[string]bool
	// Reviewed is set when a person with write access has reviewed.
	Reviewed bool
	// reviews names the review that each inline comment came in.
	reviews map[string]string
}

// Submission names what was sent at once with the item: its review, or else the item alone.
func (f Feedback) Submission(item string) string { return cmp.Or(f.reviews[item], item) }

// Feedback reads a pull request's unanswered feedback. Handled holds the items that are
// answered already, and bots the bots whose feedback counts.
func (r *Reader) Feedback(ctx context.Context, pull int, handled map[string]bool, bots []string) (Feedback, error) {
	var (
		comments []github.Comment
		reviews  []github.Review
		inline   []github.ReviewComment
	)
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() (err error) { comments, err = r.github.Comments(reading, pull); return err })
	group.Go(func() (err error) { reviews, err = r.github.Reviews(reading, pull); return err })
	group.Go(func() (err error) { inline, err = r.github.ReviewComments(reading, pull); return err })
	if err := group.Wait(); err != nil {
		return Feedback{}, fmt.Errorf("reading the feedback: %w", err)
	}
	reviews = slices.DeleteFunc(reviews, func(review github.Review) bool { return review.State == "PENDING" })

	found := Feedback{Listed: map[string]bool{}, reviews: map[string]string{}}
	var users []github.User
	list := func(kind ItemKind, id int64, user github.User) {
		found.Listed[Item(kind, id)] = true
		users = append(users, user)
	}
	for _, c := range comments {
		list(ConversationComment, c.ID, c.User)
	}
	for _, review := range reviews {
		list(ReviewBody, review.ID, review.User)
	}
	for _, c := range inline {
		list(InlineComment, c.ID, c.User)
		if c.ReviewID != 0 {
			found.reviews[Item(InlineComment, c.ID)] = Item(ReviewBody, c.ReviewID)
		}
	}
	if err := r.loadAccess(ctx, users); err != nil {
		return Feedback{}, err
	}

	s := feedbackFilter{Reader: r, handled: handled, bots: bots}
	var err error
	if found.Points, err = s.threads(ctx, pull, inline); err != nil {
		return Feedback{}, err
	}
	for _, review := range reviews {
		found.Reviewed = found.Reviewed || r.isWriter(review.User)
		body := github.Comment{ID: review.ID, Body: review.Body, User: review.User, URL: review.URL}
		if review.State != "DISMISSED" && s.needsAnswer(ReviewBody, body, false) {
			found.Points = append(found.Points, s.point(ReviewBody, body))
		}
	}
	for _, c := range comments {
		// A command in the conversation reaches its turn as a request of its own.
		if s.needsAnswer(ConversationComment, c, false) && !s.isFixCommand(c) {
			found.Points = append(found.Points, s.point(ConversationComment, c))
		}
	}
	assignUniqueIDs(found.Points, inline)
	return found, nil
}

// assignUniqueIDs gives each point outside a thread an id that nothing else has, since the model
// answers by id alone and GitHub numbers each kind of comment separately.
func assignUniqueIDs(points []Point, inline []github.ReviewComment) {
	taken, highest := map[int64]bool{}, int64(0)
	for _, c := range inline {
		taken[c.ID], highest = true, max(highest, c.ID)
	}
	for _, point := range points {
		highest = max(highest, point.ID)
	}
	for i := range points {
		point := &points[i]
		if len(point.ThreadComments) == 0 && taken[point.ID] {
			highest++
			point.ID = highest
		}
		taken[point.ID] = true
	}
}

// feedbackFilter keeps the feedback that counts.
type feedbackFilter struct {
	*Reader
	handled map[string]bool
	bots    []string
}

func (s feedbackFilter) isTrusted(user github.User) bool {
	listed := slices.ContainsFunc(s.bots, func(bot string) bool { return sameLogin(bot, user.Login) })
	return !s.isSelf(user) && (s.isWriter(user) || user.IsBot() && listed)
}

// needsAnswer reports whether a comment is new feedback for us. If we have just asked something, even "ok" is.
func (s feedbackFilter) needsAnswer(kind ItemKind, c github.Comment, asked bool) bool {
	if s.handled[Item(kind, c.ID)] || !s.isTrusted(c.User) {
		return false
	}
	asksNothing := strings.TrimSpace(markup.Visible(c.Body)) == "" || !asked && isThanks(c.Body)
	return !asksNothing && !IsForOthers(c.Body, s.self) && !hasFlags(c)
}

// hasFlags reports whether the comment is a /fix with flags, which is a request of its own wherever it stands.
func hasFlags(c github.Comment) bool {
	parsed, _ := command.Parse(c.Body)
	return parsed.Name == command.Fix && !parsed.IsPlain()
}

func (s feedbackFilter) isFixCommand(c github.Comment) bool {
	parsed, ok := command.Parse(c.Body)
	return ok && parsed.Name == command.Fix && s.isWriter(c.User)
}

func (s feedbackFilter) point(kind ItemKind, c github.Comment) Point {
	return Point{
		Feedback: task.Feedback{ID: c.ID, Comment: s.comment(c)},
		Items:    []string{Item(kind, c.ID)}, From: c.User, URL: c.URL, Commanded: s.isFixCommand(c),
	}
}
