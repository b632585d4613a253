package sandbox

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// box is a sandbox of any engine.
type box struct {
	spec Spec
	// dir is the box's own directory on the host, removed by Close.
	dir     string
	volumes []preparedVolume
	// exec is set by the driver.
	exec func(context.Context, Command) (Exit, error)

	closing  sync.Once
	cleanups []func() error
}

func (b *box) Exec(ctx context.Context, cmd Command) (Exit, error) { return b.exec(ctx, cmd) }

func (b *box) BlockedHosts() []string { return nil }

// onClose registers a step of Close. Steps run last to first.
func (b *box) onClose(cleanup func() error) { b.cleanups = append(b.cleanups, cleanup) }

func (b *box) Close() (err error) {
	b.closing.Do(func() {
		for _, cleanup := range slices.Backward(b.cleanups) {
			err = errors.Join(err, cleanup())
		}
	})
	return err
}
