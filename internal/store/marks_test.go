package store

import (
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/run"
)

func TestLatestRemovalOfTheLabelIsKeptWhileARedeliveryCanCome(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx, today := f.Context(), time.Now().Truncate(time.Second)
		recent := run.Request{Repo: run.Repo{ID: 1}, Number: 11, At: today}
		old := run.Request{Repo: run.Repo{ID: 11}, Number: 1, At: today.Add(-redeliveryWindow - time.Hour)}
		late := recent
		late.At = today.Add(-time.Hour)
		for _, r := range []run.Request{recent, old, late} {
			f.ok(f.NoteUnlabeled(ctx, r))
		}
		same(f, "the old one", must(f.LastUnlabeled(ctx, old)), old.At)
		f.ok(f.Prune(ctx, today))
		same(f, "the recent one", must(f.LastUnlabeled(ctx, recent)), today)
		same(f, "the old one, pruned", must(f.LastUnlabeled(ctx, old)), time.Time{})
	})
}

func TestMirroredRepositoryBelongsToItsInstallationUntilItHasARun(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx := f.Context()
		idle, moved, others := run.Repo{ID: 1 << 40, InstallationID: 1}, run.Repo{ID: 7, InstallationID: 1}, run.Repo{ID: 8, InstallationID: 12}
		for _, repo := range []run.Repo{idle, idle, moved, others} {
			f.ok(f.NoteMirrored(ctx, repo))
		}
		moved.InstallationID = 2
		must(f.Submit(ctx, run.Request{Repo: moved, Intent: run.Ask}, run.Run{}))
		same(f, "repositories", must(f.MirroredOnly(ctx, 1)), []run.Repo{idle})
	})
}
