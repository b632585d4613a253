package report

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/brief"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// PatchDir holds, within the data directory, the changes that were not published.
const PatchDir = "patches"

// PatchFile is relative to the data directory.
func PatchFile(turnID string) string { return PatchDir + "/" + turnID + ".patch" }

// Stage is run.StageReport.
type Stage struct {
	brief.Branches
	Comment *Comment
	Work    publish.Work
	DataDir string
	// Opened is the pull request, if the turn has just opened it.
	Opened github.Pull

	ending publish.Ending
	// wait is set when a write has failed that is worth another try.
	wait time.Duration
}

// Run makes the writes that follow from the outcome, the status comment last.
func (s *Stage) Run(ctx context.Context) (run.Next, error) {
	s.Comment.Stop()
	if err := s.writeAll(ctx); s.wait == 0 {
		return run.To(run.StageDone), err
	}
	return run.Wait(s.wait), nil
}

func (s *Stage) writeAll(ctx context.Context) error {
	t := s.Turn
	s.ending = publish.Ending{
		Result: *t.Result, Run: s.Work.Earlier.Plus(t.Result.Usage), Pull: t.Run.Pull,
		BaseBranch: cmp.Or(t.Run.BaseBranch, s.Work.BaseBranch), Held: t.HoldsWork(), BuildDiff: t.Delivery.BuildDiff,
	}
	s.ending.Notes = slices.Clone(s.ending.Notes)
	showChange := s.offerPatch
	if t.Delivery.Published() {
		showChange = s.updatePull
	}
	if err := showChange(ctx); err != nil {
		return err
	}
	if err := s.answerFeedback(ctx); err != nil {
		return err
	}
	if s.Work.Replaces != nil && t.Delivery.Published() {
		if err := s.tolerate(ctx, "close the earlier pull request", s.Repo.CloseReplaced(ctx, s.Work, t.Run.Pull)); err != nil {
			return err
		}
	}

	status := s.Comment.status(string(t.Result.Outcome))
	status.Ending = &s.ending
	if err := s.tolerate(ctx, "show all of the change to the build", s.Repo.ShowRestOfDiff(ctx, t.Run.ID, status.Page, t.Delivery.BuildDiff)); err != nil {
		return err
	}
	s.collapseSuperseded(ctx)
	t.Status.Lasting = len(s.ending.Answers) > 0 || s.ending.WithheldPatch != "" || t.Result.Outcome == task.Planned
	if t.Run.Asked = (time.Time{}); t.Result.Outcome == task.Question {
		t.Run.Asked = time.Now()
	}
	if err := errors.Join(s.Comment.Store.SaveRun(ctx, t.Run), s.Comment.Store.SaveTurn(ctx, t.Turn)); err != nil {
		return err
	}

	// Nothing else tells people that the turn has ended, so this write is given up only on a refusal, or after days.
	err := s.Repo.SetStatus(ctx, status)
	if age := time.Since(t.Work.Ended); repository.IsTransient(err) && age < run.RetryWindow {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("could not write the status comment yet")
		s.wait = max(github.RetryAfter(err), run.OutcomeBackoff(age))
		return err
	}
	return s.tolerate(ctx, "write the status comment", err)
}

// tolerate takes the result of a write that the outcome stands without. It returns the
// error if the stage should be tried again, and otherwise notes it in the status comment.
func (s *Stage) tolerate(ctx context.Context, what string, err error) error {
	if err == nil || ctx.Err() != nil || errors.As(err, &store.Error{}) {
		return err
	}
	zerolog.Ctx(ctx).Warn().Err(err).Msg("could not " + what)
	if s.wait = s.Turn.Retry(s.Repo.Diagnose(ctx, err), time.Now()); s.wait > 0 {
		return err
	}
	if note := (publish.FailedWrite{What: what, Err: err}).String(); !slices.Contains(s.ending.Notes, note) {
		s.ending.Notes = append(s.ending.Notes, note)
	}
	return nil
}

// updatePull brings the pull request in line with its new head.
func (s *Stage) updatePull(ctx context.Context) (err error) {
	d, pull, work := &s.Turn.Delivery, s.Turn.Run.Pull, s.Work
	satisfied, previous := work.Result.Outcome == task.Satisfied, s.Turn.Earlier.LastPublished().Delivery
	s.ending.Opened, s.ending.Commit, d.Report = d.Opened, s.Turn.NewCommit(), s.Repo.Report(work, d.Commit)
	if d.Opened {
		if s.Opened.Number == 0 {
			if s.Opened, err = s.Repo.GitHub.Pull(ctx, pull); err != nil {
				return s.tolerate(ctx, "read the pull request", err)
			}
		}
		s.ending.Draft, d.Drafted = s.Opened.Draft, !satisfied && !work.WantsDraft()
	} else {
		if err := s.tolerate(ctx, "refresh the proof", s.Repo.Refresh(ctx, work, pull, d.Commit, previous.Report)); err != nil {
			return err
		}
		// Only a draft that we chose is ours to make ready.
		asked, ours := work.Draft || work.Result.Draft, previous.Drafted && !work.WantsDraft()
		if d.Drafted = ours && !satisfied; asked || ours && satisfied {
			if err := s.tolerate(ctx, "change the draft state", s.Repo.SetDraft(ctx, work, pull, asked)); err != nil {
				return err
			}
		}
	}
	for _, failed := range s.Repo.Announce(ctx, work, d.Commit, s.Opened) {
		if err := s.tolerate(ctx, failed.What, failed.Err); err != nil {
			return err
		}
	}
	return nil
}

// offerPatch shows work that is not on the pull request, and keeps it in a file.
func (s *Stage) offerPatch(ctx context.Context) error {
	t := s.Turn
	if t.Result.Edits() == "" || t.Brief == nil {
		return nil
	}
	patch, err := s.Store.Patch(ctx, t.ID)
	if err != nil || len(patch) == 0 {
		return err
	}
	s.ending.Patch, s.ending.Onto, s.ending.PatchFile = string(patch), t.Brief.Head, PatchFile(t.ID)
	// A patch quotes the lines around its edits, and whole files that it deletes.
	if base, err := s.ReadBase(ctx); errors.Is(err, brief.ErrBaseGone) || err == nil && !base.Intact {
		s.ending.Rewritten, s.ending.WithheldPatch = true, ""
	}
	path := filepath.Join(s.DataDir, s.ending.PatchFile)
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = os.WriteFile(path, patch, 0o600)
	}
	return s.tolerate(ctx, "save the patch file", err)
}

// collapseSuperseded hides the previous status comment on this page, unless people still need it.
func (s *Stage) collapseSuperseded(ctx context.Context) {
	for _, earlier := range slices.Backward(s.Turn.Earlier) {
		if page := earlier.Status.Page; page != s.Turn.Status.Page || page == 0 {
			continue
		}
		if earlier.Status.Lasting || earlier.Delivery.Opened && earlier.Delivery.Published() {
			return
		}
		if err := s.Repo.Collapse(ctx, earlier.ID); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("collapsing an earlier status comment")
		}
		return
	}
}
