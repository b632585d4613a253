package store

import (
	"context"
	"time"
)

// Spending adds up what each installation's model calls cost each day.
type Spending struct{ db *database }

// AddSpend adds to what an installation has spent on the UTC day of at.
func (s Spending) AddSpend(ctx context.Context, installationID int64, at time.Time, usd float64) error {
	return s.db.exec(ctx, `INSERT INTO daily_spend (installation_id, day, usd) VALUES ($1, $2, $3)
		ON CONFLICT (installation_id, day) DO UPDATE SET usd = daily_spend.usd + excluded.usd`, installationID, day(at), usd)
}

// Spend returns what an installation has spent on the UTC day of at.
func (s Spending) Spend(ctx context.Context, installationID int64, at time.Time) (float64, error) {
	return one[float64](ctx, s.db.reads, `SELECT COALESCE(SUM(usd), 0) FROM daily_spend WHERE installation_id = $1 AND day = $2`,
		installationID, day(at))
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }
