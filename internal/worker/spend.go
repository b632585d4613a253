package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
)

// capRecheck is how often a turn at the daily cap looks whether the day, or the cap, has changed.
const capRecheck = 30 * time.Second

// charge counts a model call against the installation's day. Tokens with no known
// price are not free: a turn's whole allowance of them counts as a turn's whole budget.
func (t *turn) charge(ctx context.Context, used task.Usage) {
	limits := t.Settings.Limits
	usd := used.CostUSD + limits.MaxTurnCost*float64(used.UnpricedTokens)/float64(limits.MaxTurnTokens)
	if usd == 0 {
		return
	}
	if err := t.Store.AddSpend(context.WithoutCancel(ctx), t.run.Repo.InstallationID, time.Now(), usd); err != nil {
		zerolog.Ctx(ctx).Error().Err(err).Msg("recording what a model call cost")
	}
}

// checkDailyCap keeps the turn in the queue while its installation has spent the day's budget.
func (t *turn) checkDailyCap(ctx context.Context) error {
	now, limit := time.Now().UTC(), t.Settings.Limits.MaxDailyCost
	spent, err := t.Store.Spend(ctx, t.run.Repo.InstallationID, now)
	if err != nil || spent < limit {
		return err
	}
	tomorrow := now.Truncate(24 * time.Hour).Add(24 * time.Hour)
	reason := fmt.Sprintf("This installation has reached its daily cost cap of $%g (`AGENTFIX_MAX_DAILY_COST`). The work waits until %s.",
		limit, tomorrow.Format("2006-01-02 15:04 UTC"))
	if err := t.showWaiting(ctx, reason); err != nil {
		return err
	}
	return postponed{min(tomorrow.Sub(now), capRecheck)}
}
