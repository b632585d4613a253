package worker

import (
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/store"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// said is a comment on issue 1, some seconds after noon.
func said(body string, seconds int) store.Request {
	at := noon.Add(time.Duration(seconds) * time.Second)
	r := store.Request{Intent: store.Ask, Trigger: store.Comment, Number: 1, Body: body, At: at, Received: at, Subject: &store.Subject{}}
	if parsed, ok := command.Parse(body); ok {
		r.Command = &parsed
	}
	return r
}

func TestApproves(t *testing.T) {
	submitted := func(body, turn string) store.Request {
		r := said(body, 1)
		r.Trigger, r.Approves = store.API, turn
		return r
	}
	late := said("/fix", -1)
	late.Received = noon.Add(time.Hour)
	for name, c := range map[string]struct {
		request    store.Request
		long, want bool
	}{
		"a bare command":              {request: said("/fix", 1), want: true},
		"with words":                  {request: said("/fix publish it", 1)},
		"with a flag":                 {request: said("/fix --draft", 1)},
		"a plain comment":             {request: said("yes", 1)},
		"the label":                   {request: store.Request{Trigger: store.Labeled, At: noon.Add(time.Hour), Received: noon.Add(time.Hour)}},
		"delivered late":              {request: late},
		"a diff that comments cut":    {request: said("/fix", 1), long: true},
		"the button":                  {request: submitted("/fix", "held"), long: true, want: true},
		"the button of an older turn": {request: submitted("/fix", "older")},
		"a follow-up":                 {request: submitted("/fix explain", "held")},
	} {
		held := store.Turn{ID: "held", Progress: store.Progress{Ended: noon, Shown: "+line\n"}}
		if c.long {
			held.Progress.Shown = strings.Repeat("+line\n", 100_000)
		}
		if got := approves(c.request, held, noon); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestStillHeld(t *testing.T) {
	last := store.Turn{Progress: store.Progress{Held: &task.Result{Tree: "held"}}}
	for name, c := range map[string]struct {
		result task.Result
		want   bool
	}{
		"an explanation":  {task.Result{Outcome: task.NoChange, Tree: "held"}, true},
		"a question":      {task.Result{Outcome: task.Question, Tree: "held"}, true},
		"further edits":   {task.Result{Outcome: task.Question, Tree: "other"}, false},
		"a stopped turn":  {task.Result{Outcome: task.Cancelled, Tree: "held"}, false},
		"a turn given up": {task.Result{Outcome: task.GaveUp, Tree: "held"}, false},
	} {
		if got := stillHeld(last, &c.result) != nil; got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestMergeRuleFor(t *testing.T) {
	for _, c := range []struct {
		comment                     string
		inReview, autofix, reviewed bool
		want                        mergeRule
	}{
		{comment: "/fix", autofix: true, want: mergeAnyConflict},
		{comment: "/fix", want: neverMerge},
		{comment: "/fix do not merge main", autofix: true, reviewed: true, want: neverMerge},
		{comment: "/fix rebase and resolve the conflict", want: neverMerge},
		{comment: "/fix --merge carefully", want: alwaysMerge},
		{comment: "/fix --merge --plan", autofix: true, want: neverMerge},
		{inReview: true, autofix: true, reviewed: true, want: neverMerge},
		{autofix: true, reviewed: true, want: mergeNewConflict},
		{autofix: true, want: neverMerge},
	} {
		var w wish
		if c.comment != "" {
			w = wishOf([]store.Request{said(c.comment, 0)})
		}
		if got := mergeRuleFor(w, []discussion.Point{{Commanded: c.inReview}}, c.autofix, c.reviewed); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestIsOvertaken(t *testing.T) {
	removal := store.Request{Trigger: store.Unlabeled, Number: 1, At: noon}
	foundGone := said("/fix", 0)
	foundGone.Subject.Unlabeled = true
	labelled := store.Request{Intent: store.Ask, Trigger: store.Labeled, Number: 1, At: noon}
	for name, c := range map[string]struct {
		stop   store.Request
		joined []store.Request
		want   bool
	}{
		"a later command":              {removal, []store.Request{said("/fix", 1)}, true},
		"an earlier one":               {removal, []store.Request{said("/fix", -1)}, false},
		"one that found the label":     {removal, []store.Request{said("/fix", 0)}, false},
		"one that found it gone":       {removal, []store.Request{labelled, foundGone}, true},
		"one before it was ever added": {removal, []store.Request{foundGone, labelled}, false},
		"a comment in the same second": {said("/fix --stop", 0), []store.Request{foundGone}, false},
		"a stop from the dashboard":    {store.Request{Trigger: store.API}, []store.Request{said("/fix", 1)}, false},
	} {
		if got := isOvertaken(c.stop, c.joined); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
