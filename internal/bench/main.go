// Bench measures the built binary beside its peers, and prints one line for each figure.
// Four figures have a floor, and get a verdict. The others are for information.
//
// Everything that it starts talks to loopback alone, has a throwaway home, and
// ends with it. The model answers at once, so only the time around the model is
// measured. A peer that cannot run gets no figure. Run it with `make bench`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/sandbox"
)

const measureTimeout = 10 * time.Minute

type measure struct {
	name string
	take func(*bench)
}

var measures = []measure{
	{"webhooks", webhooks},
	{"start", start},
	{"start-large", startLarge},
	{"step", step},
	{"memory", memory},
	{"idle", idle},
	{"finish", finish},
	{"calls", calls},
	{"wide-files", wideFiles},
	{"wide-issue", wideIssue},
	{"wide-review", wideReview},
	{"wide-timeline", wideTimeline},
	{"wide-queue", wideQueue},
}

// bench is what one measure has to work with. Its methods panic on a fault, which ends that measure alone.
type bench struct {
	ctx      context.Context
	dir      string
	cleanups []func()
}

// What is measured, where "make peers" installs the peers, and sample payloads in a directory for each event.
var (
	binary   = get(filepath.Abs("bin/agentfix"))
	peerDir  = get(filepath.Abs(".cache/peers"))
	payloads = "../shared/webhooks"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(chosen []string) (err error) {
	names := lo.Map(measures, func(m measure, _ int) string { return m.name })
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return fmt.Errorf("no measure is named %q; choose from: %s", name, strings.Join(names, " "))
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // dying of a closed output would leave the servers running

	printHeading()
	for _, m := range measures {
		if ctx.Err() != nil || len(chosen) > 0 && !slices.Contains(chosen, m.name) {
			continue
		}
		if failure := isolate(ctx, m.take); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", m.name, failure))
		}
	}
	return errors.Join(err, ctx.Err())
}

// isolate gives take a bench of its own, and then ends and removes all that it made.
func isolate(ctx context.Context, take func(*bench)) (err error) {
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	b := &bench{ctx: ctx, dir: get(os.MkdirTemp("", "agentfix-bench-"))}
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		err = errors.Join(err, sandbox.RemoveAll(b.dir))
	}()
	take(b)
	return nil
}

func (b *bench) cleanUp(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) tempDir() string { return get(os.MkdirTemp(b.dir, "")) }

// pollUntil polls for what sends no signal.
func (b *bench) pollUntil(holds func() bool) {
	for !holds() {
		b.pause(20 * time.Millisecond)
	}
}

func (b *bench) pause(d time.Duration) { receive(b, time.After(d)) }

func receive[T any](b *bench, from <-chan T) T {
	select {
	case value := <-from:
		return value
	case <-b.ctx.Done():
		panic(context.Cause(b.ctx))
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

func require(holds bool, format string, args ...any) {
	if !holds {
		panic(fmt.Errorf(format, args...))
	}
}

func writeFile(path, content string) {
	must(os.MkdirAll(filepath.Dir(path), 0o700))
	must(os.WriteFile(path, []byte(content), 0o600))
}
