package server

import (
	"context"
	"runtime/debug"
	"time"
)

const (
	// firstTrim leaves the tasks time to start.
	firstTrim = time.Second
	trimEvery = time.Minute
)

// trimMemory hands back what starting, or a burst of work, needed. Even a busy server mostly waits for models.
func trimMemory(ctx context.Context) error {
	for wait := firstTrim; ; wait = trimEvery {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
			debug.FreeOSMemory()
			releaseProgramPages()
		}
	}
}
