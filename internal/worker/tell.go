package worker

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
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// tell makes the writes that follow from a settled outcome, the status comment last, and ends the turn.
func (t *turn) tell(ctx context.Context) error {
	t.stopProgress()
	work, err := t.published(ctx)
	if err != nil {
		return err
	}
	end := &publish.Ending{
		Result: *t.Result, Run: work.Earlier.Plus(t.Result.Usage), Pull: t.run.Pull,
		BaseBranch: cmp.Or(t.run.BaseBranch, work.BaseBranch), Held: t.Progress.Held != nil, Shown: t.Progress.Shown,
	}
	end.Notes = slices.Clone(end.Notes)
	if t.Progress.Published() {
		err = t.updatePull(ctx, work, end)
	} else {
		err = t.offerPatch(ctx, end)
	}
	if err != nil {
		return err
	}
	handled, err := t.answer(ctx, work, end)
	if err != nil {
		return err
	}

	if work.Replaces != nil && t.Progress.Published() {
		if err := t.tolerate(ctx, end, "close the earlier pull request", t.Retire(ctx, work, t.run.Pull)); err != nil {
			return err
		}
	}

	status := t.status(string(t.Result.Outcome))
	status.Ending = end
	if err := t.tolerate(ctx, end, "show all of the change to the build", t.ShowRest(ctx, t.run.ID, status.Page, end.Shown)); err != nil {
		return err
	}
	t.collapseSuperseded(ctx)
	t.Progress.Lasting = len(end.Answers) > 0 || end.WithheldPatch != "" || t.Result.Outcome == task.Planned
	if t.run.Asked = (time.Time{}); t.Result.Outcome == task.Question {
		t.run.Asked = time.Now()
	}
	if err := errors.Join(t.lease.SaveRun(ctx, t.run), t.save(ctx)); err != nil {
		return err
	}
	if err := t.writeOutcome(ctx, status); err != nil {
		return err
	}
	if err := t.finish(ctx, handled); err != nil {
		return err
	}
	zerolog.Ctx(ctx).Info().Str("outcome", string(t.Result.Outcome)).Int("pull", t.run.Pull).
		Int64("tokens", t.Result.Usage.Tokens()).Float64("usd", t.Result.Usage.CostUSD).Msg("turn ended")
	t.enterPhase("")
	t.Metrics.TurnEnded(t.Result.Outcome)
	return nil
}

// writeOutcome gives up only on a refusal, or after days, since nothing else tells people that the turn has ended.
func (t *turn) writeOutcome(ctx context.Context, status publish.Status) error {
	err := t.SetStatus(ctx, status)
	if passing(err) && time.Since(t.Progress.Ended) < admitPatience {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("could not write the status comment yet")
		return postponed{max(github.RetryAfter(err), backOff(t.Progress.Ended))}
	}
	return t.tolerate(ctx, status.Ending, "write the status comment", err)
}

// tolerate deals with a write that the outcome stands without. It returns an error if the
// turn should come back to it, and otherwise notes the failure in the status comment.
func (t *turn) tolerate(ctx context.Context, end *publish.Ending, what string, err error) error {
	if err == nil || ctx.Err() != nil || errors.As(err, &store.Error{}) {
		return err
	}
	zerolog.Ctx(ctx).Warn().Err(err).Msg("could not " + what)
	if wait := t.patience(ctx, err); wait > 0 {
		return postponed{wait}
	}
	if note := (publish.Lapse{What: what, Err: err}).String(); !slices.Contains(end.Notes, note) {
		end.Notes = append(end.Notes, note)
	}
	return nil
}

// updatePull brings the pull request in line with its new head.
func (t *turn) updatePull(ctx context.Context, work publish.Work, end *publish.Ending) error {
	commit, satisfied := t.Progress.Commit, t.Result.Outcome == task.Satisfied
	previous, _ := t.earlier.lastPublished()
	end.Opened, end.Commit = t.Progress.Opened, t.pushedCommit()
	t.Progress.Report = t.Report(work, commit)
	if t.Progress.Opened {
		if t.opened.Number == 0 {
			var err error
			if t.opened, err = t.GitHub.Pull(ctx, t.run.Pull); err != nil {
				return t.tolerate(ctx, end, "read the pull request", err)
			}
		}
		end.Draft, t.Progress.Drafted = t.opened.Draft, !satisfied && !work.WantsDraft()
	} else {
		if err := t.tolerate(ctx, end, "refresh the proof", t.Refresh(ctx, work, t.run.Pull, commit, previous.Progress.Report)); err != nil {
			return err
		}
		// Only a draft that we chose is ours to make ready.
		asked, ours := work.Draft || work.Result.Draft, previous.Progress.Drafted && !work.WantsDraft()
		t.Progress.Drafted = ours && !satisfied
		if asked || ours && satisfied {
			if err := t.tolerate(ctx, end, "change the draft state", t.SetDraft(ctx, work, t.run.Pull, asked)); err != nil {
				return err
			}
		}
	}
	for _, lapse := range t.Announce(ctx, work, commit, t.opened) {
		if err := t.tolerate(ctx, end, lapse.What, lapse.Err); err != nil {
			return err
		}
	}
	return nil
}

// offerPatch shows work that is not on the pull request, and keeps it in a file.
func (t *turn) offerPatch(ctx context.Context, end *publish.Ending) error {
	if t.Result.Edits() == "" || t.brief == nil {
		return nil
	}
	patch, err := t.Store.Patch(ctx, t.ID)
	if err != nil || len(patch) == 0 {
		return err
	}
	end.Patch, end.Onto, end.PatchFile = string(patch), t.brief.Head, patchFile(t.ID)
	// A patch quotes the lines around its edits, and whole files that it deletes.
	if base, err := t.readBase(ctx); errors.Is(err, errBaseGone) || err == nil && !base.intact {
		end.Rewritten, end.WithheldPatch = true, ""
	}
	path := filepath.Join(t.Settings.DataDir, end.PatchFile)
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = os.WriteFile(path, patch, 0o600)
	}
	return t.tolerate(ctx, end, "save the patch file", err)
}

// collapseSuperseded hides the previous status comment on this page, unless people still need it.
func (t *turn) collapseSuperseded(ctx context.Context) {
	for _, earlier := range slices.Backward(t.earlier) {
		if earlier.Progress.Page != t.Progress.Page || earlier.Progress.Page == 0 {
			continue
		}
		if earlier.Progress.Lasting || earlier.Progress.Opened && earlier.Progress.Published() {
			return
		}
		if err := t.Collapse(ctx, earlier.ID); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("collapsing an earlier status comment")
		}
		return
	}
}
