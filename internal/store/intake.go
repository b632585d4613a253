package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/agentfix/agentfix/internal/run"
)

const batchTimeout = 8 * time.Second

var errStoredAlready = errors.New("the request is stored already")

// Intake stores what webhooks and the API bring. Requests that arrive during one commit
// share the next, since a commit waits for the disk.
type Intake struct {
	db *database

	mu      sync.Mutex
	waiting []*arrival
	// storing is set while storeArrivals runs.
	storing bool
}

type arrival struct {
	request run.Request
	data    []byte
	added   bool
	err     error
	done    chan struct{}
}

// Add stores a request with its job. It reports false for one that is stored already.
func (s *Intake) Add(ctx context.Context, r run.Request) (added bool, err error) {
	a := &arrival{request: r, done: make(chan struct{})}
	if a.data, err = json.Marshal(r); err != nil {
		return false, err
	}
	s.mu.Lock()
	s.waiting = append(s.waiting, a)
	if !s.storing {
		s.storing = true
		go s.storeArrivals(context.WithoutCancel(ctx))
	}
	s.mu.Unlock()

	select {
	case <-ctx.Done():
		return false, Error{ctx.Err()}
	case <-a.done:
		return a.added && a.err == nil, a.err
	}
}

func (s *Intake) takeWaiting() (batch []*arrival) {
	s.mu.Lock()
	defer s.mu.Unlock()
	batch, s.waiting = s.waiting, nil
	return batch
}

func (s *Intake) keepStoring() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.storing = len(s.waiting) > 0
	return s.storing
}

func (s *Intake) storeArrivals(ctx context.Context) {
	for more := true; more; more = s.keepStoring() {
		ctx, cancel := context.WithTimeout(ctx, batchTimeout)
		batch := s.takeWaiting()
		err := s.db.write(ctx, func(tx *txn) {
			batch = append(batch, s.takeWaiting()...) // those that came while the writer was busy
			for _, a := range batch {
				a.added = tx.insertRequest(a.request, string(a.data))
			}
		})
		cancel()
		for _, a := range batch {
			a.err = err
			close(a.done)
		}
	}
}

// insertRequest stores a request, whose JSON is data, with its job, unless it is stored already.
func (tx *txn) insertRequest(r run.Request, data string) (added bool) {
	id := newID()
	added = tx.find([]any{&id}, `INSERT INTO requests (id, identity, repo_id, number, data, created_at)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (identity) DO NOTHING RETURNING id`,
		id, cmp.Or(r.Identity, id), r.Repo.ID, r.Number, data, now())
	if added {
		tx.enqueue(Requests, id, ahead)
	}
	return added
}

// Submit stores a request from the API for a run, which is created if it has no ID.
// With an Identity that was used before, it stores nothing and returns that request's run.
func (s *Intake) Submit(ctx context.Context, r run.Request, target run.Run) (runID string, err error) {
	r.Trigger, r.Number = run.API, target.Issue
	err = s.db.write(ctx, func(tx *txn) {
		r.RunID = tx.ensureRun(r, target)
		tx.markQueued(r, r.RunID)
		if !tx.insertRequest(r, tx.json(r)) {
			tx.fail(errStoredAlready)
		}
	})
	if errors.Is(err, errStoredAlready) {
		r, err = first(all(ctx, s.db.reads, scanRequest, selectRequests+`WHERE identity = $1`, r.Identity))
	}
	return r.RunID, err
}

// Link ties a run to the one that it was started with, and gives it the title unless that is empty.
func (s *Intake) Link(ctx context.Context, runID, linkID, title string) error {
	return s.db.exec(ctx,
		`UPDATE runs SET link_id = $2, title = CASE WHEN $3 = '' THEN title ELSE $3 END WHERE id = $1`, runID, linkID, title)
}

// Key is what is known of an idempotency key.
type Key struct {
	// Fingerprint stands for the request that came with it first.
	Fingerprint string
	// Answer is empty until that request has been stored in full.
	Answer string
}

// Keys are the idempotency keys that requests to the API and the dashboard came with.
type Keys struct{ db *database }

var scanKey = into(func(k *Key) []any { return []any{&k.Fingerprint, &k.Answer} })

// Get returns an idempotency key that has been claimed.
func (s Keys) Get(ctx context.Context, name string) (Key, error) {
	return first(all(ctx, s.db.reads, scanKey, `SELECT fingerprint, answer FROM idempotency_keys WHERE name = $1`, name))
}

// Claim gives a key its fingerprint and its answer, each unless it has one, and returns it as it then is.
func (s Keys) Claim(ctx context.Context, name string, k Key) (Key, error) {
	return first(all(ctx, s.db.writes, scanKey, `INSERT INTO idempotency_keys (name, fingerprint, answer) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET
			answer = CASE WHEN idempotency_keys.answer = '' THEN excluded.answer ELSE idempotency_keys.answer END
		RETURNING fingerprint, answer`, name, k.Fingerprint, k.Answer))
}
