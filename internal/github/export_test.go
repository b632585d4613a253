package github

import "time"

// Hurry shortens the pauses of an App, and of the clients that it makes afterwards.
// Their tokens count as new for as long as a slow machine may need.
func (a *App) Hurry() {
	a.client.timing.backoff, a.client.timing.tokenPropagation = time.Millisecond, time.Hour
}

// SetTimeout changes the time limit of each request.
func (r *Repo) SetTimeout(timeout time.Duration) { r.client.timing.timeout = timeout }
