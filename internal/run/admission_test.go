package run

import (
	"testing"
	"time"
)

func TestDecide(t *testing.T) {
	writer, visitor := Access{Served: true, CanWrite: true}, Access{Served: true}
	ourPull, asking := Run{ID: "r", Pull: 1}, Run{ID: "r", Issue: 1, Asked: time.Now()}
	review := func(body string) Request {
		r := said(body, 0)
		r.Trigger = ReviewComment
		return r
	}
	onClosed := said("yes", 0)
	onClosed.Subject.Closed = true
	for name, c := range map[string]struct {
		event Event
		want  Action
	}{
		"a maintainer's label":              {Event{Request: event(Labeled, "", 0), Access: writer}, StartWork},
		"a template's label":                {Event{Request: event(Labeled, "", 0), Access: visitor}, Ignore},
		"a label where we do not serve":     {Event{Request: event(Labeled, "", 0), Access: Access{CanWrite: true}}, Ignore},
		"a command where we do not serve":   {Event{Request: said("/fix", 0), Access: Access{CanWrite: true}}, RefuseOwner},
		"a maintainer removes the label":    {Event{Request: event(Unlabeled, "", 0), Access: writer}, StopWork},
		"a triager removes the label":       {Event{Request: event(Unlabeled, "", 0), Access: visitor}, Ignore},
		"a maintainer's command":            {Event{Request: said("/fix", 0), Access: writer}, RunCommand},
		"a visitor's command":               {Event{Request: said("/fix", 0), Access: visitor}, RefuseSender},
		"a visitor's command for other bot": {Event{Request: said("/assign", 0), Access: visitor}, Ignore},
		"anyone closes it":                  {Event{Request: event(Closed, "", 0), Access: visitor}, StopWork},
		"anyone reopens our pull request":   {Event{Request: event(Reopened, "", 0), Run: ourPull, Access: visitor}, WakeRun},
		"a remark on an issue":              {Event{Request: said("me too", 0), Access: writer}, Ignore},
		"a remark on our pull request":      {Event{Request: said("hm", 0), Run: ourPull, Access: visitor}, WakeRun},
		"our own remark there":              {Event{Request: said("hm", 0), Run: ourPull, Access: visitor, FromApp: true}, Ignore},
		"a remark once it is closed":        {Event{Request: said("hm", 0), Run: Run{ID: "r", Pull: 1, PullClosed: true}, Access: writer}, Ignore},
		"a plain command in our review":     {Event{Request: review("/fix this"), Run: ourPull, Access: visitor}, WakeRun},
		"a stop in our review":              {Event{Request: review("/fix --stop"), Run: ourPull, Access: writer}, RunCommand},
		"a command in another's review":     {Event{Request: review("/fix this"), Access: writer}, RunCommand},
		"a maintainer's answer":             {Event{Request: said("yes", 0), Run: asking, Access: writer}, StartWork},
		"a visitor's answer":                {Event{Request: said("yes", 0), Run: asking, Access: visitor}, Ignore},
		"words for someone else":            {Event{Request: said("yes", 0), Run: asking, Access: writer, ForOthers: true}, Ignore},
		"an answer on a closed issue":       {Event{Request: onClosed, Run: asking, Access: writer}, Ignore},
		"an answer after a week":            {Event{Request: said("yes", 0), Run: Run{ID: "r", Asked: time.Now().Add(-AnswerWindow)}, Access: writer}, Ignore},
	} {
		if got := c.event.Decide(); got != c.want {
			t.Errorf("%s: got action %d, want %d", name, got, c.want)
		}
		// Admission asks GitHub for the sender's access only when this says so.
		other := c.event
		if other.Access.CanWrite = !other.Access.CanWrite; !other.NeedsWriteAccess() && other.Decide() != c.want {
			t.Errorf("%s: the decision depends on access that is not looked up", name)
		}
	}
}

func TestIsOvertaken(t *testing.T) {
	removal, labelled := event(Unlabeled, Stop, 0), event(Labeled, Ask, 0)
	foundGone := said("/fix", 0)
	foundGone.Subject.Unlabeled = true
	for name, c := range map[string]struct {
		stop   Request
		joined []Request
		want   bool
	}{
		"a later command":              {removal, []Request{said("/fix", 1)}, true},
		"an earlier one":               {removal, []Request{said("/fix", -1)}, false},
		"one that found the label":     {removal, []Request{said("/fix", 0)}, false},
		"one that found it gone":       {removal, []Request{labelled, foundGone}, true},
		"one before it was ever added": {removal, []Request{foundGone, labelled}, false},
		"a comment in the same second": {said("/fix --stop", 0), []Request{foundGone}, false},
		"a stop from the dashboard":    {Request{Trigger: API}, []Request{said("/fix", 1)}, false},
	} {
		if got := IsOvertaken(c.stop, c.joined); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestLabelMayBeLate(t *testing.T) {
	added, removal := event(Labeled, Ask, 0), event(Unlabeled, "", 0)
	for name, c := range map[string]struct {
		event   Request
		joined  []Request
		removed time.Time
		want    bool
	}{
		"never removed":                      {event: added},
		"removed before":                     {event: added, removed: noon.Add(-time.Second)},
		"removed afterwards":                 {event: added, removed: noon.Add(time.Second), want: true},
		"removed in the same second":         {event: added, removed: noon, want: true},
		"an earlier label was removed then":  {event: added, removed: noon, joined: []Request{event(Labeled, Ask, -5)}},
		"a removal of the only label":        {event: removal, joined: []Request{added}},
		"a removal before a later label":     {event: removal, joined: []Request{event(Labeled, Ask, 1)}, want: true},
		"a second label in the same second":  {event: removal, joined: []Request{event(Labeled, Ask, -5), added}, want: true},
		"a later command says nothing of it": {event: removal, joined: []Request{said("/fix", 1)}},
	} {
		if got := LabelMayBeLate(c.event, c.joined, c.removed); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
