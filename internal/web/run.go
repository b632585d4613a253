package web

import (
	"crypto/rand"
	"math"
	"slices"

	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/web/runs"
)

// timelineWindow is the most events that one page shows.
const timelineWindow = 300

// runPages show one run, and act on it.
type runPages struct {
	reader  *runs.Reader
	history *runs.History
	service *runs.Service
	images  store.History
}

type runPage struct {
	frame
	runs.Window
	Run      runs.Run
	Timeline []timelineTurn
	// Shown is the turn whose result is shown, and Evidence the last one up to it that was proven. Either may be nil.
	Shown, Evidence *timelineTurn
	Diff            runs.Diff
	Screenshots     []string
	CanWrite        bool
	// Message is a follow-up that was refused.
	Message string
	// Key makes a form that is sent twice count once.
	Key string
}

type timelineTurn struct {
	runs.Turn
	Number int
	Events []runs.Event
}

func (p runPages) show(v *visit) error { return p.render(v, nil) }

func (p runPages) render(v *visit, refusal *runs.Refusal) error {
	run, err := p.reader.Get(v.ctx(), v.viewer, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	page := runPage{frame: v.frame("runs", titleOf(run)), Run: run, Message: v.field("message"), Key: rand.Text()}
	page.Refusal = refusal
	if page.CanWrite, err = p.service.CanWrite(v.ctx(), v.viewer, run.RepoID); err != nil {
		return err
	}
	if err := p.fillTimeline(v, &page); err != nil {
		return err
	}
	if err := p.fillResult(v, &page); err != nil {
		return err
	}
	return v.render("run", page)
}

func (p runPages) act(v *visit) error {
	id, action := v.r.PathValue("id"), v.field("action")
	followUp := runs.FollowUp{Message: v.field("message"), Stacked: action == "stack", Publish: action == "publish", Turn: v.field("turn")}
	var err error
	switch {
	case action == "stop":
		err = p.service.Stop(v.ctx(), v.viewer, id)
	case action != "retry" && !followUp.Publish && followUp.Message == "":
		err = runs.Invalid("message", "is missing: say what to do next.")
	default:
		id, err = p.service.FollowUp(v.ctx(), v.viewer, v.formKey(), id, followUp)
	}
	if err != nil {
		return p.render(v, v.explain(err))
	}
	return v.redirect("/runs/" + id)
}

func (p runPages) fillTimeline(v *visit, page *runPage) error {
	until, err := runs.Number("until", v.r.URL.Query().Get("until"), 0, 1, math.MaxInt64)
	if err != nil {
		return err
	}
	page.Window, err = p.history.Window(v.ctx(), v.viewer, page.Run.ID, until, timelineWindow)
	byTurn := map[string][]runs.Event{}
	for _, event := range page.Events {
		byTurn[event.Turn] = append(byTurn[event.Turn], event)
	}
	for i, turn := range page.Run.Turns {
		page.Timeline = append(page.Timeline, timelineTurn{Turn: turn, Number: i + 1, Events: byTurn[turn.ID]})
	}
	return err
}

func (p runPages) fillResult(v *visit, page *runPage) (err error) {
	for i, turn := range page.Timeline {
		if turn.Result == nil {
			continue
		}
		if page.Shown = &page.Timeline[i]; turn.Result.Proof != nil {
			page.Evidence = page.Shown
		}
		if turn.ID == v.r.URL.Query().Get("turn") {
			break
		}
	}
	if page.Shown == nil {
		return nil
	}
	if page.Diff, err = p.history.Diff(v.ctx(), v.viewer, page.Run.ID, page.Shown.ID); err != nil {
		return err
	}
	page.Screenshots, err = p.history.Screenshots(v.ctx(), v.viewer, page.Run.ID, page.Shown.ID)
	return err
}

// CanContinue reports whether the viewer can ask for more work on the run.
func (p runPage) CanContinue() bool {
	return p.CanWrite && (p.Run.PullRequest == nil || !p.Run.PullRequest.Ended())
}

// CanPublish reports whether finished work waits for the viewer.
func (p runPage) CanPublish() bool { return p.CanContinue() && !p.Run.Active() && p.Run.Held != nil }

// LatestTurn names the newest turn that the page shows, so that its buttons approve nothing newer.
func (p runPage) LatestTurn() string {
	if len(p.Run.Turns) == 0 {
		return "none"
	}
	return p.Run.Turns[len(p.Run.Turns)-1].ID
}

// CanRetry reports whether the run ended in a way that another try may mend.
func (p runPage) CanRetry() bool {
	return p.CanContinue() && !p.Run.Active() && p.Run.Held == nil && !slices.Contains([]string{"satisfied", "question"}, p.Run.State)
}
