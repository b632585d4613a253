package store

import (
	"github.com/agentfix/agentfix/internal/queue"
)

// place is where a turn stands in the queue. Each installation has one turn that is next,
// and those are served first and in order, so installations take turns however many each has waiting.
type place string

const (
	ahead  place = "next"
	behind place = "behind"
)

// enqueue gives the row a new job, which supersedes any that it had.
func (tx *txn) enqueue(table Table, id string, in place) {
	priority := queue.High
	if in == behind {
		priority = queue.Low
	}
	tx.try(func() error { return tx.queue.Enqueue(tx.ctx, tx.sql, string(table), id, priority) })
}

// hasNext matches a row named "ours" whose installation has a turn that is next.
const hasNext = `EXISTS (SELECT 1 FROM turns other
	WHERE other.installation_id = ours.installation_id AND other.place = 'next' AND other.finished_at = 0)`

// moveUp takes a turn that starts or ends out of its place, and gives that to the oldest behind it.
func (tx *txn) moveUp(turnID string) {
	var installationID int64
	if !tx.find([]any{&installationID}, `UPDATE turns SET place = '' WHERE id = $1 AND place <> '' RETURNING installation_id`, turnID) {
		return
	}
	var oldest string
	if tx.find([]any{&oldest}, `UPDATE turns SET place = 'next' WHERE place = 'behind' AND id = (
		SELECT id FROM turns ours WHERE installation_id = $1 AND place = 'behind' AND finished_at = 0 AND NOT `+hasNext+`
		ORDER BY id LIMIT 1) RETURNING id`, installationID) {
		tx.enqueue(Turns, oldest, ahead)
	}
}
