package sandbox

import (
	"context"
	"errors"
	"sync"
)

// standby starts the next command's shell while its caller, often a model, is still thinking.
// That is done only in an empty sandbox, and the next command takes it, so no command can see it or disturb it.
type standby struct {
	supervisor *supervisor

	mu      sync.Mutex
	running int
	// next yields the shell that was started ahead, or nil if that failed.
	next chan *shell
}

func (s *standby) exec(ctx context.Context, cmd Command) (ending, error) {
	if s.supervisor.hasEnded() {
		return ending{}, ErrClosed
	}
	err := errors.Join(ctx.Err(), checkEnv(cmd.Env))
	if err != nil {
		return ending{}, err
	}
	s.count(+1)
	defer s.count(-1)
	sh := s.take()
	if sh != nil && !sh.alive() {
		sh.discard()
		sh = nil
	}
	if sh == nil {
		if sh, err = s.supervisor.startShell(); err != nil {
			return ending{}, err
		}
	}
	return sh.run(ctx, cmd)
}

func (s *standby) count(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running += change
}

// prepare is called when the sandbox has just been found empty.
func (s *standby) prepare() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil || s.running > 0 {
		return
	}
	next := make(chan *shell, 1)
	s.next = next
	go func() {
		sh, _ := s.supervisor.startShell() // the next command tries again, and reports why not
		next <- sh
	}()
}

func (s *standby) take() *shell {
	s.mu.Lock()
	next := s.next
	s.next = nil
	s.mu.Unlock()
	if next == nil {
		return nil
	}
	return <-next
}

// drop gives up the waiting shell, if there is one.
func (s *standby) drop() {
	if sh := s.take(); sh != nil {
		sh.discard()
	}
}
