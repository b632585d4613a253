package work

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

// capRecheck is how often a turn at the daily cap looks whether the day, or the cap, has changed.
const capRecheck = 30 * time.Second

// Budget is what one installation may spend in a day.
type Budget struct {
	Limits         config.Limits
	InstallationID int64
	Store          interface {
		Spend(ctx context.Context, installationID int64, day time.Time) (float64, error)
		AddSpend(ctx context.Context, installationID int64, day time.Time, usd float64) error
	}
}

// charge counts a model call against the day. Tokens with no known price are
// not free: a turn's whole allowance of them counts as a turn's whole budget.
func (b Budget) charge(ctx context.Context, used task.Usage) {
	usd := used.CostUSD + b.Limits.MaxTurnCost*float64(used.UnpricedTokens)/float64(b.Limits.MaxTurnTokens)
	if usd == 0 {
		return
	}
	if err := b.Store.AddSpend(context.WithoutCancel(ctx), b.InstallationID, time.Now(), usd); err != nil {
		zerolog.Ctx(ctx).Error().Err(err).Msg("recording what a model call cost")
	}
}

// Check returns a wait, and the reason for it, while the day's budget is spent.
func (b Budget) Check(ctx context.Context) (wait time.Duration, reason string, err error) {
	now, limit := time.Now().UTC(), b.Limits.MaxDailyCost
	spent, err := b.Store.Spend(ctx, b.InstallationID, now)
	if err != nil || spent < limit {
		return 0, "", err
	}
	tomorrow := now.Truncate(24 * time.Hour).Add(24 * time.Hour)
	reason = fmt.Sprintf("This installation has reached its daily cost cap of $%g (`AGENTFIX_MAX_DAILY_COST`). The work waits until %s.",
		limit, tomorrow.Format("2006-01-02 15:04 UTC"))
	return min(tomorrow.Sub(now), capRecheck), reason, nil
}
