package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"sync"
	"time"
)

const (
	// A batch this large starts a flood. In a flood, each batch has one job, which gives its requests theirs when the queue gets to it.
	flood        = 8
	batchTimeout = 8 * time.Second
	// Until floodEnds after the last flood, one request in each floodPace is admitted.
	// That is still more than GitHub lets an installation answer.
	floodEnds = 100 * time.Millisecond
	floodPace = 200 * time.Millisecond
)

var errStoredAlready = errors.New("the request is stored already")

// intake lets the requests that arrive during one commit share the next, since a commit waits for the disk.
type intake struct {
	mu      sync.Mutex
	waiting []*arrival
	storing bool
	// flooded and admitted are when each last happened.
	flooded, admitted time.Time
}

type arrival struct {
	request Request
	data    []byte
	err     error
	done    chan struct{}
}

// Add stores a request with its job. It reports false for one that is stored already.
func (s *Store) Add(ctx context.Context, r Request) (added bool, err error) {
	a := &arrival{request: r, done: make(chan struct{})}
	if a.data, err = json.Marshal(r); err != nil {
		return false, err
	}
	s.intake.mu.Lock()
	s.intake.waiting = append(s.intake.waiting, a)
	if !s.intake.storing {
		s.intake.storing = true
		go s.storeArrivals(context.WithoutCancel(ctx))
	}
	s.intake.mu.Unlock()

	select {
	case <-ctx.Done():
		return false, Error{ctx.Err()}
	case <-a.done:
	}
	if errors.Is(a.err, errStoredAlready) {
		return false, nil
	}
	return a.err == nil, a.err
}

func (in *intake) take() (batch []*arrival) {
	in.mu.Lock()
	defer in.mu.Unlock()
	batch, in.waiting = in.waiting, nil
	return batch
}

// isFlood reports whether a batch of that size starts a flood, or is part of one.
func (in *intake) isFlood(size int) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if size >= flood {
		in.flooded = time.Now()
	}
	return time.Since(in.flooded) < floodEnds
}

func (in *intake) more() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.storing = len(in.waiting) > 0
	return in.storing
}

// giveWay holds admission back during a flood. GitHub does not wait long for an answer, and a stored request can.
func (in *intake) giveWay(ctx context.Context) error {
	for !in.mayAdmit(time.Now()) && ctx.Err() == nil {
		time.Sleep(floodEnds)
	}
	return ctx.Err()
}

func (in *intake) mayAdmit(now time.Time) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if now.Sub(in.flooded) < floodEnds && now.Sub(in.admitted) < floodPace {
		return false
	}
	in.admitted = now
	return true
}

func (s *Store) storeArrivals(ctx context.Context) {
	for more := true; more; more = s.intake.more() {
		ctx, cancel := context.WithTimeout(ctx, batchTimeout)
		batch := s.intake.take()
		err := s.write(ctx, func(tx *sql.Tx) error {
			batch = append(batch, s.intake.take()...) // those that came while the writer was busy
			return s.insertBatch(ctx, tx, batch)
		})
		cancel()
		for _, a := range batch {
			a.err = cmp.Or(err, a.err)
			close(a.done)
		}
	}
}

// insertBatch marks the arrivals that are stored already, and stores the others.
func (s *Store) insertBatch(ctx context.Context, tx *sql.Tx, batch []*arrival) error {
	var shared int64
	if s.intake.isFlood(len(batch)) {
		var err error
		if shared, err = s.insertJob(ctx, tx, job{Table: Requests}, behind); err != nil {
			return err
		}
	}
	// With a context that can end, the SQLite driver starts a goroutine for each statement.
	quick := context.WithoutCancel(ctx)
	for _, a := range batch {
		id, r := newID(), a.request
		result, err := tx.ExecContext(quick, `INSERT INTO requests (id, identity, repo_id, number, data, job_id, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (identity) DO NOTHING`,
			id, cmp.Or(r.Identity, id), r.Repo.ID, r.Number, string(a.data), shared, now())
		if err != nil {
			return err
		}
		if inserted, err := result.RowsAffected(); err != nil {
			return err
		} else if inserted == 0 {
			a.err = errStoredAlready
		} else if shared == 0 {
			if err := s.enqueue(ctx, tx, Requests, id, ahead); err != nil {
				return err
			}
		}
	}
	return nil
}

// split gives a job to each request that shares this one.
func (s *Store) split(ctx context.Context, shared int64) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		ids, err := all(ctx, tx, column[string], `SELECT id FROM requests WHERE job_id = $1 AND finished_at = 0 ORDER BY id`, shared)
		for _, id := range ids {
			if err == nil {
				err = s.enqueue(ctx, tx, Requests, id, ahead)
			}
		}
		return err
	})
}
