package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/riverqueue/river/riverdriver"
)

// wakingDriver tells this process's workers of a new job at once. On SQLite, River's own
// listener looks at a table of notices every 50 ms. Other processes find the job by polling.
type wakingDriver struct {
	riverdriver.Driver[*sql.Tx]
	woken wakeUps
}

type wakeUps chan Table

// wake may come before the job commits: a fetch needs the one connection that is writing it.
func (w wakeUps) wake(queue Table) {
	select {
	case w <- queue:
	default: // PostgreSQL has notices of its own, and a process with no workers needs none
	}
}

func (wakingDriver) SupportsListenNotify() bool { return false }

func (d wakingDriver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return wakingListener{d.Driver.GetListener(params), d.woken}
}

type wakingListener struct {
	riverdriver.Listener
	woken wakeUps
}

func (l wakingListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case queue := <-l.woken:
		return &riverdriver.Notification{Topic: "river_insert", Payload: fmt.Sprintf(`{"queue": %q}`, queue)}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
