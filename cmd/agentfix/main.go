// Command agentfix turns GitHub issues into pull requests that carry their own proof.
//
// This package holds the commands and their wiring, and no other logic.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

// exitUsage is the status for a usage error, and for any failure to do the work at all.
const exitUsage = 2

// unmetError says that a command ran but did not meet its goal. It ends the program with status 1.
// If it is empty, nothing more is printed.
type unmetError string

func (e unmetError) Error() string { return string(e) }

func main() {
	// The first signal asks for a clean stop. The second has its usual effect.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	// A terminal that closes can send two hang-ups, so none is taken for a second signal. Under nohup they stay ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// execute runs one command line, and returns the exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand(stdout, stderr)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if message := oneLine(err.Error()); message != "" {
		fmt.Fprintln(stderr, "agentfix:", message)
	}
	if errors.As(err, new(unmetError)) {
		return 1
	}
	return exitUsage
}

func oneLine(message string) string {
	return strings.Join(strings.FieldsFunc(message, func(r rune) bool { return r == '\n' || r == '\r' }), "; ")
}
