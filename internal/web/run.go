package web

import (
	"cmp"
	"crypto/rand"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/web/runs"
	"github.com/agentfix/agentfix/internal/web/sse"
)

// timelineWindow is the most events that one page shows.
const timelineWindow = 300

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

func (p pages) showRun(v *visit) error { return p.renderRun(v, nil) }

func (p pages) renderRun(v *visit, refusal *runs.Refusal) error {
	run, err := p.runs.Get(v.ctx(), v.viewer, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	page := runPage{frame: v.frame("runs", titleOf(run)), Run: run, Message: v.field("message"), Key: rand.Text()}
	page.Refusal = refusal
	if page.CanWrite, err = p.runs.CanWrite(v.ctx(), v.viewer, run.RepoID); err != nil {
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

func (p pages) actOnRun(v *visit) error {
	id, action := v.r.PathValue("id"), v.field("action")
	followUp := runs.FollowUp{Message: v.field("message"), Stacked: action == "stack", Publish: action == "publish", Turn: v.field("turn")}
	var err error
	switch {
	case action == "stop":
		err = p.runs.Stop(v.ctx(), v.viewer, id)
	case action != "retry" && !followUp.Publish && followUp.Message == "":
		err = runs.Invalid("message", "is missing: say what to do next.")
	default:
		id, err = p.runs.FollowUp(v.ctx(), v.viewer, v.formKey(), id, followUp)
	}
	if err != nil {
		return p.renderRun(v, v.explain(err))
	}
	return v.redirect("/runs/" + id)
}

func (p pages) fillTimeline(v *visit, page *runPage) error {
	until, err := runs.Number("until", v.r.URL.Query().Get("until"), 0, 1, math.MaxInt64)
	if err != nil {
		return err
	}
	page.Window, err = p.runs.Window(v.ctx(), v.viewer, page.Run.ID, until, timelineWindow)
	byTurn := lo.GroupBy(page.Events, func(event runs.Event) string { return event.Turn })
	for i, turn := range page.Run.Turns {
		page.Timeline = append(page.Timeline, timelineTurn{Turn: turn, Number: i + 1, Events: byTurn[turn.ID]})
	}
	return err
}

func (p pages) fillResult(v *visit, page *runPage) (err error) {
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
	if page.Diff, err = p.runs.Diff(v.ctx(), v.viewer, page.Run.ID, page.Shown.ID); err != nil {
		return err
	}
	page.Screenshots, err = p.runs.Screenshots(v.ctx(), v.viewer, page.Run.ID, page.Shown.ID)
	return err
}

// CanContinue reports whether the viewer can ask for more work on the run.
func (p runPage) CanContinue() bool {
	return p.CanWrite && (p.Run.PullRequest == nil || !p.Run.PullRequest.Ended())
}

// CanPublish reports whether finished work waits for the viewer.
func (p runPage) CanPublish() bool { return p.CanContinue() && !p.Run.Active() && p.Run.Held != nil }

// LatestTurn names the newest turn that the page shows, so that its buttons approve nothing newer.
func (p runPage) LatestTurn() string { return lo.LastOr(p.Run.Turns, runs.Turn{ID: "none"}).ID }

// CanRetry reports whether the run ended in a way that another try may mend.
func (p runPage) CanRetry() bool {
	return p.CanContinue() && !p.Run.Active() && p.Run.Held == nil && !slices.Contains([]string{"satisfied", "question"}, p.Run.State)
}

func (p pages) downloadPatch(v *visit) error {
	id := v.r.PathValue("id")
	patch, err := p.runs.Patch(v.ctx(), v.viewer, id, v.r.FormValue("turn"))
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+id+`.patch"`) // the store knows the id, so it is one of ours
	_, _ = io.WriteString(v.w, patch)
	return nil
}

func (p pages) showScreenshot(v *visit) error {
	id, turn := v.r.PathValue("id"), v.r.PathValue("turn")
	names, err := p.runs.Screenshots(v.ctx(), v.viewer, id, turn)
	index, notNumber := strconv.Atoi(v.r.PathValue("n"))
	if err != nil || notNumber != nil || index < 0 || index >= len(names) {
		return cmp.Or[error](err, errNoPage)
	}
	image, err := p.images.Screenshot(v.ctx(), turn, index)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", image.MediaType)
	_, _ = v.w.Write(image.Data) // only a browser that has gone can make it fail
	return nil
}

// streamLife makes a browser reconnect, and so show its session again.
const streamLife = time.Minute

// liveStep is an event as the page shows it, and the turn that it goes under.
type liveStep struct {
	Turn string `json:"turn"`
	HTML string `json:"html"`
}

// streamRun sends a page the steps that it lacks, and tells it when the rest of it is out of date.
func (p pages) streamRun(v *visit) error {
	after, err := runs.Number("after", cmp.Or(v.r.Header.Get("Last-Event-ID"), v.r.FormValue("after")), 0, 0, math.MaxInt64)
	if err != nil {
		return err
	}
	began := time.Now()
	return p.runs.Stream(v.w, v.r, v.viewer, v.r.PathValue("id"), after, func(stream *sse.Stream, update runs.Update) (bool, error) {
		if update.Version != v.r.FormValue("version") {
			return false, stream.Send("changed", 0, update.State)
		}
		for _, event := range update.Events {
			var html strings.Builder
			if err := templates().ExecuteTemplate(&html, "step", event); err != nil {
				return false, err
			}
			if err := stream.Send("step", event.Seq, liveStep{Turn: event.Turn, HTML: html.String()}); err != nil {
				return false, err
			}
		}
		more := time.Since(began) < streamLife
		if len(update.Events) > 0 && update.CostUSD > 0 {
			return more, stream.Send("cost", 0, dollars(update.CostUSD))
		}
		return more, nil
	})
}
