package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/grader"
)

func TestTheTasksThenTheRepositorysThenTheOperatorsAttemptsCount(t *testing.T) {
	for _, tc := range []struct{ task, repository, operator, want int }{{1, 4, 2, 1}, {0, 4, 2, 4}, {0, 0, 2, 2}, {0, 0, 0, 1}} {
		job := Job{Task: task.Task{MaxIterations: tc.task}, Policy: config.Policy{MaxIterations: tc.repository}}
		if got := job.maxAttempts(config.Limits{MaxIterations: tc.operator}); got != tc.want {
			t.Errorf("%+v: got %d", tc, got)
		}
	}
}

func TestOnlyASoundFinishPausesTheConversation(t *testing.T) {
	for arguments, complaint := range map[string]string{
		`{"outcome":"changed","summary":"x"}`:                                "",
		`{"outcome":"satisfied","summary":"x"}`:                              "outcome must be",
		`{"outcome":"changed","summary":" "}`:                                "summary is required",
		`{"outcome":"changed","summary":"x","kind":"docs"}`:                  "kind must be",
		`{"outcome":"changed","summary":"x","replies":"none"}`:               "replies",
		`{"outcome":"changed","summary":"x","changed_tests":[{"name":"a"}]}`: "needs a name and a reason",
	} {
		reply, err := new(Coder).readFinish(t.Context(), []byte(arguments))
		if err != nil || reply.Pause != (complaint == "") || !strings.Contains(reply.Text, complaint) {
			t.Errorf("%s: got %+v, %v", arguments, reply, err)
		}
	}
}

func TestOnlyAQuestionOrAnAnswerThatResolvesAPointClaimsAFix(t *testing.T) {
	for outcome, want := range map[task.Outcome]bool{task.Question: true, task.NoChange: true, task.GaveUp: false, task.Planned: false} {
		for _, resolved := range []bool{true, false} {
			finish := Finish{outcome, task.Claim{Replies: []task.Reply{{ID: 41, Resolved: resolved}}}}
			if got := finish.claimsAFix(); got != (want && resolved) {
				t.Errorf("%+v: got %t", finish, got)
			}
		}
	}
}

func TestALaterTurnInheritsTheKind(t *testing.T) {
	for _, tc := range []struct{ inherited, claimed, want, strict task.Kind }{
		{"", "", task.KindFix, task.KindFix},
		{"", task.KindOther, task.KindOther, ""},
		{task.KindFix, task.KindOther, task.KindFix, task.KindFix},
		{task.KindOther, "", task.KindOther, ""},
		{task.KindOther, task.KindFeature, task.KindFeature, task.KindFeature},
	} {
		var s state
		if s.setClaim(task.Claim{Kind: tc.claimed}, task.Task{Kind: tc.inherited}); s.Kind != tc.want || s.StrictKind != tc.strict {
			t.Errorf("%+v: got %q and %q", tc, s.Kind, s.StrictKind)
		}
	}
}

func TestAClaimIsCompletedFromEarlierOnesAndHasNoProofYet(t *testing.T) {
	s := state{Result: task.Result{
		Claim: task.Claim{Title: "Make add add", Draft: true, Untestable: "No abacus.", Replies: []task.Reply{{ID: 1, Body: "old"}, {ID: 2, Body: "old"}}},
		Proof: &task.Proof{}, Criteria: []task.Judgement{{}},
	}}
	declared := []task.ChangedTest{{Name: "test_neg", Reason: "asked for"}}
	s.setClaim(task.Claim{Summary: "Again.", Replies: []task.Reply{{ID: 2, Body: "new"}}}, task.Task{ChangedTests: declared})
	want := task.Result{Claim: task.Claim{
		Title: "Make add add", Summary: "Again.", Kind: task.KindFix, Draft: true,
		Replies: []task.Reply{{ID: 2, Body: "new"}, {ID: 1, Body: "old"}}, ChangedTests: declared,
	}}
	if diff := cmp.Diff(want, s.Result); diff != "" {
		t.Error(diff)
	}
}

func TestAnEndingWithoutAChangeKeepsOnlyEditsAndResolvesNothingByThem(t *testing.T) {
	for _, outcome := range []task.Outcome{task.NoChange, task.Question, task.Planned, task.GaveUp} {
		for _, hasEdits := range []bool{true, false} {
			s := state{Result: task.Result{Tree: "edits", Claim: task.Claim{Kind: task.KindFix}}}
			s.endWithoutChange(Finish{outcome, task.Claim{
				Summary: "My reason.", Kind: task.KindFeature, Replies: []task.Reply{{ID: 41, Resolved: true}},
			}}, task.Task{}, hasEdits)

			want := task.Result{Outcome: outcome, Claim: task.Claim{Summary: "My reason.", Replies: []task.Reply{{ID: 41, Resolved: true}}}}
			if outcome == task.Planned {
				want.Plan = "My reason."
			} else if hasEdits {
				want.Tree, want.Replies[0].Resolved = "edits", false
			}
			if diff := cmp.Diff(want, s.Result); diff != "" {
				t.Errorf("%s, with edits: %t\n%s", outcome, hasEdits, diff)
			}
		}
	}
}

func TestAWarningIsNewOnlyIfItSaysMore(t *testing.T) {
	warning := task.Warning{ID: "skipped", Names: []string{"a", "b"}}
	for name, tc := range map[string]struct {
		heard []task.Warning
		want  int
	}{
		"none was heard":       {nil, 1},
		"more names were":      {[]task.Warning{{ID: "skipped", Names: []string{"a", "b", "c"}}}, 0},
		"fewer names were":     {[]task.Warning{{ID: "skipped", Names: []string{"a"}}}, 1},
		"another kind was":     {[]task.Warning{{ID: "weak", Names: []string{"a", "b"}}}, 1},
		"too many others were": {make([]task.Warning, maxWarnings), 0},
	} {
		s := state{Result: task.Result{Proof: &task.Proof{Warnings: []task.Warning{warning}}}, SentWarnings: tc.heard}
		if got := s.newWarnings(); len(got) != tc.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOnlyAPassedProofAndAPassedGradeAreSatisfied(t *testing.T) {
	for _, tc := range []struct {
		proof  task.Status
		passed bool
		err    error
		want   task.Outcome
		says   string
	}{
		{task.Pass, true, nil, task.Satisfied, ""},
		{task.Unknown, true, nil, task.Unverified, "No abacus."},
		{task.Pass, false, nil, "", "the grader rejected it on scope"},
		{task.Unknown, false, nil, "", "the grader rejected it on scope"},
		{task.Pass, true, grader.ErrNoVerdict, task.GraderFailed, "no verdict."},
		{task.Unknown, true, grader.ErrNoVerdict, task.GraderFailed, "no verdict. The change is not proven either. No abacus."},
		{task.Pass, true, context.Canceled, "", ""},
	} {
		got, err := Verdict{Result: task.Result{
			Proof:    &task.Proof{Status: tc.proof, Reason: "No abacus."},
			Criteria: []task.Judgement{{ID: "task", Pass: true}, {ID: "scope", Pass: tc.passed}},
		}}.graded(tc.err)
		if got.Outcome != tc.want || got.Objection.Raised() == tc.passed || (err != nil) != errors.Is(tc.err, context.Canceled) ||
			!strings.HasSuffix(got.Reason+got.Objection.ForPeople, tc.says) {
			t.Errorf("%+v: got %+v, %v", tc, got, err)
		}
	}
}

func TestWhichConflictMarkersAreNew(t *testing.T) {
	const (
		conflict = "<<<<<<< ours\none\n=======\ntwo\n>>>>>>> theirs\n"
		stashed  = "<<<<<<< Updated upstream\ntwo\n=======\none\n>>>>>>> Stashed changes\n"
		fence    = "```\n"
	)
	for name, tc := range map[string]struct {
		text, base, head         string
		isTest, inConflict, want bool
	}{
		"a conflict":                 {text: conflict, want: true},
		"its last line":              {text: "two\r\n>>>>>>>\r\n", want: true},
		"a heading's underline":      {text: "Adder\n=======\n"},
		"one that the base had":      {text: conflict, base: conflict},
		"one that the head had":      {text: conflict, head: conflict},
		"one in a test":              {text: conflict, isTest: true},
		"one in a conflicting test":  {text: conflict, isTest: true, inConflict: true, want: true},
		"one from a stash":           {text: stashed, want: true},
		"one from a stash in a test": {text: stashed, isTest: true, want: true},
		"one in a new example":       {text: fence + conflict + fence},
		"one in an old example":      {text: fence + conflict + fence, head: fence + fence, want: true},
	} {
		if got := hasNewMarker(tc.text, tc.base, tc.head, tc.isTest, tc.inConflict); got != tc.want || got && !HasConflictMarker("calc.py", tc.text) {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestProseMayHaveRowsOfAngleBrackets(t *testing.T) {
	for text, want := range map[string]bool{
		"Install\n>>>>>>>\n":                                false,
		"Install\n<<<<<<<\n":                                false,
		">>>>>>> Does it work?\n>>>>>> No.\n":               false,
		"<<<<<<< ours\none\n=======\ntwo\n>>>>>>> theirs\n": true,
		"two\n>>>>>>> Stashed changes\n":                    true,
	} {
		for _, path := range []string{"docs/guide.rst", "README.md", "thread.eml"} {
			if got := HasConflictMarker(path, text); got != want {
				t.Errorf("%s with %q: got %t", path, text, got)
			}
		}
	}
}

func TestNestedRulesComeMentionedFirstAndThenShallowest(t *testing.T) {
	all := []string{"AGENTS.md", "a/b/AGENTS.md", "a/AGENTS.md", "docs/AGENTS.md", "x/y/z/AGENTS.md"}
	got := governing(all, []string{"a/b/c.go", "docs.md", "x/y/z/w.go"}, func(dir string) bool { return dir == "x/y/z" })
	if want := []string{"x/y/z/AGENTS.md", "a/AGENTS.md", "a/b/AGENTS.md"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
