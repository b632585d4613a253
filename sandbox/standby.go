package sandbox

import (
	"context"
	"errors"
	"sync"
)

// standby has the next command's shell ready while its caller, often a model, is still thinking. The shell
// starts ahead only in an empty sandbox, and the next command takes it, so no command finds it among the processes.
type standby struct {
	supervisor *supervisor

	mu     sync.Mutex
	closed bool
	// next returns the next shell once its pipes are made.
	next func() (*shell, error)
}

func (s *standby) exec(ctx context.Context, cmd Command) (ending, error) {
	if s.supervisor.hasEnded() {
		return ending{}, ErrClosed
	}
	if err := errors.Join(ctx.Err(), checkEnv(cmd.Env)); err != nil {
		return ending{}, err
	}
	sh, err := s.take()
	if err != nil {
		return ending{}, err
	}
	return sh.run(ctx, cmd)
}

// take returns a shell, and has the pipes of the one after it made meanwhile.
func (s *standby) take() (*shell, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, ErrClosed
	}
	var sh *shell
	var err error
	if s.next != nil {
		sh, _ = s.next() // what failed earlier is tried again
	}
	if sh == nil || !sh.alive() {
		s.dropLocked()
		sh, err = s.supervisor.newShell()
	}
	s.next = sync.OnceValues(s.supervisor.newShell)
	go s.next() //nolint:errcheck // Whoever takes it gets the error.
	return sh, err
}

// startAhead must be called only while the sandbox is empty and no command can begin.
func (s *standby) startAhead() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		return
	}
	if sh, err := s.next(); err == nil {
		sh.start()
	}
}

// drop gives up the next shell, if there is one.
func (s *standby) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropLocked()
}

func (s *standby) dropLocked() {
	if s.next == nil {
		return
	}
	if sh, err := s.next(); err == nil {
		sh.discard()
	}
	s.next = nil
}

// close returns once no more pipes can be made, so that their directory can go.
func (s *standby) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.dropLocked()
	return nil
}
