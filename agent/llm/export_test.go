package llm

import "time"

// SetDeadlines shortens an adapter's deadlines.
func SetDeadlines(m Model, idle, total time.Duration) {
	m.(*remote).idle, m.(*remote).total = idle, total
}
