package web

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/agentfix/agentfix/internal/web/runs"
)

// timelineWindow is how many events one page shows.
const timelineWindow = 300

type runPage struct {
	frame
	Run      runs.Run
	Timeline []timelineTurn
	// After is the Seq of the last event shown. Earlier and Later are the "until" of the pages beside this one, or zero.
	After, Earlier, Later int64
	// Shown is the turn whose result is shown, and Evidence the last one up to it that was proven. Either may be nil.
	Shown, Evidence *timelineTurn
	Diff            diff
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

func (d *Dashboard) showRun(v *visit) error { return d.renderRun(v, nil) }

func (d *Dashboard) renderRun(v *visit, refusal *runs.Refusal) error {
	run, err := d.runs.Get(v.ctx(), v.viewer, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	page := runPage{frame: v.frame("runs", titleOf(run)), Run: run, Message: v.field("message"), Key: rand.Text()}
	page.Refusal = refusal
	if page.CanWrite, err = d.runs.CanWrite(v.ctx(), v.viewer, run.RepoID); err != nil {
		return err
	}
	if err := d.fillTimeline(v, &page); err != nil {
		return err
	}
	if err := d.fillResult(v, &page); err != nil {
		return err
	}
	return v.render("run", page)
}

func (d *Dashboard) fillTimeline(v *visit, page *runPage) error {
	count, err := d.db.EventCount(v.ctx(), page.Run.ID)
	if err != nil {
		return err
	}
	until, err := runs.Number("until", v.r.URL.Query().Get("until"), count, 1, math.MaxInt64)
	if err != nil {
		return err
	}
	page.After = min(until, count)
	if page.Earlier = max(page.After-timelineWindow, 0); until < count {
		page.Later = until + timelineWindow
	}
	events, err := d.runs.Events(v.ctx(), v.viewer, page.Run.ID, page.Earlier, int(page.After-page.Earlier))
	// Old events are deleted in time, and then the window reaches past its end.
	events = slices.DeleteFunc(events, func(e runs.Event) bool { return e.Seq > page.After })
	if len(events) == 0 || events[0].Seq > page.Earlier+1 {
		page.Earlier = 0
	}
	byTurn := map[string][]runs.Event{}
	for _, event := range events {
		byTurn[event.Turn] = append(byTurn[event.Turn], event)
	}
	for i, turn := range page.Run.Turns {
		page.Timeline = append(page.Timeline, timelineTurn{Turn: turn, Number: i + 1, Events: byTurn[turn.ID]})
	}
	return err
}

func (d *Dashboard) fillResult(v *visit, page *runPage) error {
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
	patch, err := d.runs.Patch(v.ctx(), v.viewer, page.Run.ID, page.Shown.ID)
	if err != nil && !errors.Is(err, runs.ErrNoPatch) {
		return err
	}
	page.Diff = readDiff(patch)
	page.Screenshots, err = d.runs.Screenshots(v.ctx(), v.viewer, page.Run.ID, page.Shown.ID)
	return err
}

// CanContinue reports whether the viewer can ask for more work on the run.
func (p runPage) CanContinue() bool {
	return p.CanWrite && (p.Run.PullRequest == nil || !p.Run.PullRequest.Ended())
}

// CanRetry reports whether the run ended in a way that another try may mend.
func (p runPage) CanRetry() bool {
	return p.CanContinue() && !p.Run.Active() && !slices.Contains([]string{"satisfied", "question"}, p.Run.State)
}

func (d *Dashboard) actOnRun(v *visit) error {
	id, action := v.r.PathValue("id"), v.field("action")
	followUp := runs.FollowUp{Message: v.field("message"), Stacked: action == "stack"}
	var err error
	switch {
	case action == "stop":
		err = d.runs.Stop(v.ctx(), v.viewer, id)
	case action != "retry" && followUp.Message == "":
		err = runs.Invalid("message", "is missing: say what to do next.")
	default:
		id, err = d.runs.FollowUp(v.ctx(), v.viewer, v.field("key"), id, followUp)
	}
	if err != nil {
		return d.renderRun(v, d.explain(v, err))
	}
	return v.redirect("/runs/" + id)
}

func (d *Dashboard) downloadPatch(v *visit) error {
	id := v.r.PathValue("id")
	patch, err := d.runs.Patch(v.ctx(), v.viewer, id, v.r.FormValue("turn"))
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+id+`.patch"`) // the store knows the id, so it is one of ours
	_, _ = io.WriteString(v.w, patch)
	return nil
}

func (d *Dashboard) showScreenshot(v *visit) error {
	id, turn := v.r.PathValue("id"), v.r.PathValue("turn")
	names, err := d.runs.Screenshots(v.ctx(), v.viewer, id, turn)
	index, notNumber := strconv.Atoi(v.r.PathValue("n"))
	if err != nil || notNumber != nil || index < 0 || index >= len(names) {
		return cmp.Or[error](err, errNoPage)
	}
	image, err := d.db.Screenshot(v.ctx(), turn, index)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", image.MediaType)
	_, _ = v.w.Write(image.Data) // only a browser that has gone can make it fail
	return nil
}
