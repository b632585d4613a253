package server

import (
	"context"
	"runtime/debug"
	"time"
)

const (
	// firstRest leaves the tasks time to start.
	firstRest = time.Second
	restEvery = time.Minute
)

// rest hands back, whenever no work is waiting or under way, the memory that earlier work needed.
func (s *Server) rest(ctx context.Context) error {
	for wait := firstRest; ; wait = restEvery {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
		if backlog, err := s.db.Backlog(ctx); err == nil && backlog.Requests+backlog.Turns == 0 {
			debug.FreeOSMemory()
			releaseProgramPages()
		}
	}
}
