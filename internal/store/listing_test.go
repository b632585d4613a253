package store

import (
	"errors"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/run"
)

func TestListingsHoldOnlyWhatTheViewerIsGranted(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx := f.Context()
		var ids []string
		for _, repo := range []int64{1, 2, 2} {
			ids = append(ids, must(f.Submit(ctx, run.Request{Intent: run.Ask, Repo: run.Repo{ID: repo, Owner: "o", Name: "r"}}, run.Run{})))
			f.ok(f.Link(ctx, ids[len(ids)-1], ids[0], "linked"))
		}
		f.exec(`UPDATE runs SET cost_usd = 1.5, pull_wait = 1000, state = CASE WHEN id = '` + ids[1] + `' THEN 'failed' ELSE state END`)
		person, operator := Viewer{User: run.User{ID: 3_000_000_000, Login: "reader"}}, Viewer{Operator: true}
		f.ok(f.SaveAccount(ctx, person.User, []byte{0, 255}))
		f.ok(f.SetGrants(ctx, person.ID, []Grant{{Repo: run.Repo{ID: 1}}, {Repo: run.Repo{ID: 2}}}))
		for range 2 {
			f.ok(f.SetGrants(ctx, person.ID, []Grant{{Repo: run.Repo{ID: 2}, CanWrite: true}}))
		}
		same(f, "the grants", must(f.Grants(ctx, person.ID)), []Grant{{Repo: run.Repo{ID: 2}, CanWrite: true}})

		list := func(v Viewer, filter Filter) (found []string) {
			for _, summary := range must(f.Listings.Summaries(ctx, v, filter, 10)) {
				found = append(found, summary.ID)
			}
			return found
		}
		same(f, "the operator's", list(operator, Filter{Before: ids[2]}), []string{ids[1], ids[0]})
		same(f, "the person's", list(person, Filter{LinkID: ids[0]}), []string{ids[2], ids[1]})
		same(f, "the filtered", list(person, Filter{RepoIDs: []int64{1, 2}, State: "failed"}), ids[1:2])
		same(f, "those of another repository", list(person, Filter{ID: ids[0]}), nil)
		same(f, "nobody's", list(Viewer{}, Filter{}), nil)
		same(f, "the operator's repositories", len(must(f.Listings.ReposWithRuns(ctx, operator))), 2)
		same(f, "the person's repositories", must(f.Listings.ReposWithRuns(ctx, person)), []run.Repo{{ID: 2, Owner: "o", Name: "r"}})

		var sum Tally
		for _, tally := range must(f.Listings.Tallies(ctx, person, time.Now().Add(-time.Hour))) {
			sum.Runs, sum.CostUSD, sum.PullWait = sum.Runs+tally.Runs, sum.CostUSD+tally.CostUSD, sum.PullWait+tally.PullWait
		}
		same(f, "the person's totals", sum, Tally{Runs: 2, CostUSD: 3, PullWait: 2 * time.Second})
		same(f, "the days to come", len(must(f.Listings.Tallies(ctx, operator, time.Now().AddDate(0, 0, 1)))), 0)
	})
}

func TestATurnsPatchPicturesAndPullRequestAreReadBack(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx := f.Context()
		turn := must(f.Turn(ctx, f.admit(1, 7, run.Ask)))
		lease := must(f.claim(ctx, Turns, turn.ID, 0))
		image := task.Image{MediaType: "image/png", Data: []byte{0, 255}}
		f.ok(lease.SaveScreenshots(ctx, []task.Screenshot{{Name: "a.png", Image: image}}))
		f.ok(lease.SaveBrief(ctx, turn, []byte("{}"), []byte("patch")))
		same(f, "the names", must(f.History.ScreenshotNames(ctx, turn.RunID, turn.ID)), []string{"a.png"})
		same(f, "the names under another run", must(f.History.ScreenshotNames(ctx, "other", turn.ID)), nil)
		same(f, "the picture", must(f.History.Screenshot(ctx, turn.ID, 0)), image)
		same(f, "the patches", string(must(f.History.LatestPatch(ctx, turn.RunID, "", WholePatch)))+string(must(f.History.LatestPatch(ctx, turn.RunID, turn.ID, 3))), "patchpat")
		f.ok(lease.AddEvents(ctx, turn.RunID, make([]Event, 3)))
		const empty = len(`{"kind":""}`)
		same(f, "the sizes forward", must(f.History.EventSizesAfter(ctx, turn.RunID, 1, 1)), []EventSize{{2, empty}})
		same(f, "the sizes back", must(f.History.EventSizesUntil(ctx, turn.RunID, 2, 5)), []EventSize{{2, empty}, {1, empty}})
		turn.Result = &task.Result{Usage: task.Usage{Calls: 2}, Criteria: []task.Judgement{{Pass: true}}}
		f.ok(lease.SaveTurn(ctx, turn))
		same(f, "the scores of an unfinished turn", must(f.Listings.Scores(ctx, []string{turn.RunID})), nil)
		turns, active, err := f.ShownTurns(ctx, turn.RunID)
		same(f, "the one turn is active", len(turns) == 1 && active && err == nil, true)

		opened := time.Now()
		f.ok(lease.NoteOpened(ctx, turn.RunID, PullStatus{State: "open", UpdatedAt: opened}, time.Second))
		f.ok(lease.SaveRun(ctx, run.Run{ID: turn.RunID, Pull: 8}))
		for _, step := range []struct {
			said  PullStatus
			after int
			want  PullState
		}{
			{PullStatus{Draft: true}, 1, PullDraft},
			{PullStatus{Draft: true}, 5, PullDraft},
			{PullStatus{State: "open"}, 3, PullDraft},
			{PullStatus{State: "closed", Merged: true}, 5, PullMerged},
			{PullStatus{State: "open"}, 5, PullMerged},
		} {
			step.said.UpdatedAt = opened.Add(time.Duration(step.after) * time.Second)
			f.ok(f.NotePull(ctx, 1, 8, step.said))
			same(f, "the badge", must(f.Listings.Summary(ctx, Viewer{Operator: true}, turn.RunID)).PullState, step.want)
		}
		f.ok(lease.FinishTurn(ctx, turn.RunID, Ending{}))
		same(f, "the scores", must(f.Listings.Scores(ctx, []string{"other", turn.RunID})), []Score{{turn.RunID, turn.Result.Usage, turn.Result.Criteria}})
	})
}

func TestSessionsExpireAndKeysKeepTheirFirstRequest(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx := f.Context()
		f.ok(f.SaveAccount(ctx, run.User{ID: 5}, []byte("old")))
		f.ok(f.SetOpensPulls(ctx, 5, true))
		f.ok(f.SaveAccount(ctx, run.User{ID: 5, Login: "renamed"}, []byte("new")))
		same(f, "the account", must(f.Account(ctx, 5)), Account{User: run.User{ID: 5, Login: "renamed"}, SealedToken: []byte("new"), OpensPulls: true})
		f.ok(f.Sessions.Add(ctx, "operator", 0, time.Now().Add(time.Hour)))
		f.ok(f.Sessions.Add(ctx, "expired", 5, time.Now().Add(-time.Second)))
		same(f, "the operator's user", must(f.Sessions.User(ctx, "operator")), 0)
		_, err := f.Sessions.User(ctx, "expired")
		same(f, "the expired session is gone", errors.Is(err, ErrNotFound), true)

		must(f.Keys.Claim(ctx, "k", Key{Fingerprint: "first"}))
		same(f, "the key claimed again", must(f.Keys.Claim(ctx, "k", Key{Fingerprint: "second"})), Key{Fingerprint: "first"})
		must(f.Keys.Claim(ctx, "k", Key{Fingerprint: "first", Answer: "run"}))
		same(f, "the key answered", must(f.Keys.Get(ctx, "k")), Key{Fingerprint: "first", Answer: "run"})
	})
}
