package github

import "time"

// Hurry shortens the pauses of an App, and of the clients that it makes afterwards.
func (a *App) Hurry() { a.client.pace.backoff = time.Millisecond }

// SetTimeout changes the time limit of each request.
func (r *Repo) SetTimeout(timeout time.Duration) { r.client.pace.timeout = timeout }
