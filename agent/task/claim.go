package task

import "slices"

// Kind says what sort of change a run makes, and so what its proof must show.
type Kind string

// A fix and a feature need a test that fails without the change.
const (
	KindFix     Kind = "fix"
	KindFeature Kind = "feature"
	KindOther   Kind = "other"
)

// NeedsFailingTest reports whether some test must fail without the change.
func (k Kind) NeedsFailingTest() bool { return k != KindOther }

// Claim is what the model says about its work when it finishes.
// None of it is evidence.
type Claim struct {
	Title        string        `json:"title,omitempty"`
	Summary      string        `json:"summary"`
	Kind         Kind          `json:"kind,omitempty"`
	Replies      []Reply       `json:"replies,omitempty"`
	ChangedTests []ChangedTest `json:"changed_tests,omitempty"`
	// Untestable is the reason why no test can show the change.
	Untestable string `json:"untestable,omitempty"`
	// Draft is set when a person asked for a draft in words.
	Draft bool `json:"draft,omitempty"`
}

// Reply answers one piece of Feedback.
type Reply struct {
	ID       int64  `json:"id"`
	Body     string `json:"body"`
	Resolved bool   `json:"resolved"`
}

// MergeReplies returns one reply for each ID, and prefers those of first.
func MergeReplies(first, second []Reply) (merged []Reply) {
	for _, reply := range slices.Concat(first, second) {
		if !slices.ContainsFunc(merged, func(r Reply) bool { return r.ID == reply.ID }) {
			merged = append(merged, reply)
		}
	}
	return merged
}

// ChangedTest declares an existing test that was removed, skipped or altered.
type ChangedTest struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}
