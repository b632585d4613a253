package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
)

// maxWarnings keeps a model that earns ever new warnings from going round for ever.
const maxWarnings = 8

// state is what a turn must remember beside its conversation. It is stored in the journal.
type state struct {
	// Result grows as the turn goes on. It is final once it has an outcome.
	task.Result `json:"result"`
	// StrictKind is the last kind claimed in this turn that needs a failing test.
	StrictKind task.Kind `json:"strict_kind,omitempty"`
	// Warned means that a change to a protected path was sent back once.
	Warned   bool     `json:"warned,omitempty"`
	Withheld []string `json:"withheld,omitempty"`
	Dropped  []string `json:"dropped,omitempty"`
	// Authored are those of Dropped that the model may have meant to keep.
	Authored []string `json:"authored,omitempty"`
	// SentWarnings are the proof's warnings that the model has been given.
	SentWarnings []task.Warning `json:"heard,omitempty"`
	// Rejection is why the job's own change did not pass as it stood.
	Rejection string         `json:"rejection,omitempty"`
	Steering  []task.Comment `json:"steering,omitempty"`
}

func newState(job Job) *state {
	s := &state{}
	s.Kind, s.ChangedTests = job.Task.Kind, job.Task.ChangedTests
	if job.Claim != nil {
		s.Claim = *job.Claim
	}
	return s
}

func (s *state) ended() bool { return s.Outcome != "" }

func (s *state) end(outcome task.Outcome, reason, remedy string) {
	s.Outcome, s.Reason, s.Remedy = outcome, reason, remedy
}

func (s *state) dropChange() { s.Tree, s.ChangedFiles, s.Proof, s.Criteria = "", nil, nil, nil }

// setClaim records the model's words, completed from its earlier claims and from the
// earlier turns of the run. The proof and the grade of its last claim are forgotten.
func (s *state) setClaim(claim task.Claim, asked task.Task) {
	claim.Title = cmp.Or(claim.Title, s.Title)
	claim.Draft = claim.Draft || s.Draft
	claim.Replies = task.MergeReplies(claim.Replies, s.Replies)
	claim.ChangedTests = union(claim.ChangedTests, asked.ChangedTests, func(c task.ChangedTest) string { return c.Name })
	claim.Kind = cmp.Or(claim.Kind, asked.Kind, task.KindFix)
	if asked.Kind != "" && asked.Kind.NeedsFailingTest() {
		claim.Kind = asked.Kind
	}
	if claim.Kind.NeedsFailingTest() {
		s.StrictKind = claim.Kind
	}
	s.Claim, s.Proof, s.Criteria = claim, nil, nil
}

func (s *state) change() Change {
	return Change{Tree: s.Tree, Claim: s.Claim, StrictKind: s.StrictKind, LeftOut: s.Authored, Attempts: s.Attempts}
}

// record takes in as much as Verify has found.
func (s *state) record(v Verdict) {
	if v.Proof != nil {
		s.Claim, s.Proof, s.Criteria = v.Claim, v.Proof, v.Criteria
	}
	if v.Outcome != "" {
		s.end(v.Outcome, v.Reason, v.Remedy)
	}
}

// newWarnings returns the proof's warnings that tell the model something new.
func (s *state) newWarnings() []task.Warning {
	if s.Proof == nil || len(s.SentWarnings) >= maxWarnings {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Proof.Warnings), func(w task.Warning) bool {
		return slices.ContainsFunc(s.SentWarnings, func(sent task.Warning) bool {
			return sent.ID == w.ID && lo.Every(sent.Names, w.Names)
		})
	})
}

// droppedToMention are the files that the change leaves out, less those that a failed proof's warning names.
func (s *state) droppedToMention() []string {
	if s.Proof != nil && s.Proof.Status == task.Fail {
		return lo.Without(s.Dropped, s.Authored...)
	}
	return s.Dropped
}

// endWithoutChange takes the model's word that there is nothing to publish.
// Its edits are kept for the next turn, unless it ends with a plan.
func (s *state) endWithoutChange(finish Finish, asked task.Task, hasEdits bool) {
	if finish.Outcome == task.Planned {
		s.Plan, s.Withheld, s.WithheldPatch = finish.Summary, nil, ""
	}
	if finish.Outcome == task.Planned || !hasEdits {
		s.dropChange()
		if finish.Outcome != task.GaveUp {
			s.Dropped = nil
		}
	} else {
		for i := range finish.Replies {
			finish.Replies[i].Resolved = false
		}
	}
	// What was said of a change that is not published must not bind later turns.
	s.Claim = task.Claim{
		Title: finish.Title, Summary: finish.Summary, Replies: finish.Replies, Draft: finish.Draft,
		Kind: asked.Kind, ChangedTests: asked.ChangedTests,
	}
	s.end(finish.Outcome, "", "")
}

// stateEntry is the kind of the journal entries that hold a turn's state.
const stateEntry = "progress"

// stateLog stands between the loop and the job's journal and inbox, so that the state is stored
// in the same write as the step that made it: a crash can neither lose an attempt nor count one twice.
type stateLog struct {
	state   *state
	journal task.Journal
	inbox   task.Inbox
	// entries are what the journal held at the start, and stored is the state last written.
	entries []task.Entry
	stored  []byte
}

// open goes on from the last state in the journal, if there is any.
func (l *stateLog) open(ctx context.Context) (err error) {
	if l.journal == nil {
		return nil
	}
	if l.entries, err = l.journal.Load(ctx); err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	last, _, found := lo.FindLastIndexOf(l.entries, func(entry task.Entry) bool { return entry.Kind == stateEntry })
	if !found {
		return nil
	}
	*l.state = state{}
	return json.Unmarshal(last.Data, l.state)
}

// Load returns the entries of earlier Runs.
func (l *stateLog) Load(context.Context) ([]task.Entry, error) { return l.entries, nil }

// Append stores the loop's entries, after the state if that has changed.
func (l *stateLog) Append(ctx context.Context, entries ...task.Entry) error {
	if l.journal == nil {
		return nil
	}
	data, err := json.Marshal(l.state)
	if err != nil {
		return fmt.Errorf("encoding the turn's state: %w", err)
	}
	if !bytes.Equal(data, l.stored) {
		entries = slices.Concat([]task.Entry{{Kind: stateEntry, Data: data}}, entries)
	}
	if err := l.journal.Append(ctx, entries...); err != nil {
		return err
	}
	l.stored = data
	return nil
}

// Since passes steering on to the coder, and keeps it for the grader.
func (l *stateLog) Since(ctx context.Context, seen int) ([]task.Comment, error) {
	if l.inbox == nil {
		return nil, nil
	}
	messages, err := l.inbox.Since(ctx, seen)
	if len(messages) > 0 {
		l.state.Steering = slices.Concat(l.state.Steering[:min(seen, len(l.state.Steering))], messages)
	}
	return messages, err
}
