package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/agentfix/agentfix/config"
)

// watchInterval is how often a sandbox with any process in it is measured.
const watchInterval = 250 * time.Millisecond

// processCeiling is where the kernel refuses more processes. It lies above the
// limit, so that the watchdog sees the limit passed and can say so.
func processCeiling(limits config.Sandbox) int { return limits.MaxProcesses*5/4 + 16 }

// breach is a sentence that names the limit that was passed.
type breach string

func (b breach) Error() string { return string(b) }

// watchdog stops what passes a limit, and tells the caller through Exit.Limit.
type watchdog struct {
	supervisor *supervisor
	limits     config.Sandbox
	// ownTasks is how many processes a sandbox has when no command has left any.
	ownTasks int64

	// checking guards the fields down to mu.
	checking sync.Mutex
	disk     *diskMeter
	oomKills int64
	// idle is set if the last check found only the sandbox's own processes.
	idle bool
	// unreported is the breach that the next command to end reports.
	unreported breach

	mu sync.Mutex
	// running maps a channel that is closed when a command has ended to the function that stops it.
	running map[chan struct{}]context.CancelCauseFunc
}

// startWatchdog checks the limits until the supervisor ends.
func startWatchdog(s *supervisor, limits config.Sandbox, disk *diskMeter, ownTasks int64) *watchdog {
	w := &watchdog{
		supervisor: s, limits: limits, ownTasks: ownTasks, disk: disk,
		idle: true, running: map[chan struct{}]context.CancelCauseFunc{},
	}
	go func() {
		for tick := time.Tick(watchInterval); ; {
			select {
			case <-s.ended:
				return
			case <-tick:
			}
			w.checking.Lock()
			if !w.idle || len(w.commands()) > 0 {
				w.enforce()
			}
			w.checking.Unlock()
		}
	}()
	return w
}

// exec runs a command, and checks the limits once more when it has ended.
func (w *watchdog) exec(ctx context.Context, cmd Command) (Exit, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ended := make(chan struct{})
	w.mu.Lock()
	w.running[ended] = stop
	w.mu.Unlock()

	exit, err := w.supervisor.exec(ctx, cmd)

	w.mu.Lock()
	delete(w.running, ended)
	w.mu.Unlock()
	close(ended)

	stoppedFor, stopped := errors.AsType[breach](context.Cause(ctx))
	if stopped && errors.Is(err, context.Canceled) {
		exit, err = Exit{Code: codeKilled}, nil
	}
	w.checking.Lock()
	defer w.checking.Unlock()
	if exit.Code == 128+int(syscall.SIGXFSZ) { // one file alone reached the limit
		w.disk.due = time.Time{}
	}
	w.enforce()
	exit.Limit, w.unreported = string(cmp.Or(w.unreported, stoppedFor)), ""
	return exit, err
}

func (w *watchdog) commands() map[chan struct{}]context.CancelCauseFunc {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.running)
}

// enforce stops the running commands, and background processes only if that was not enough.
func (w *watchdog) enforce() {
	full := w.disk.breach()
	passed := cmp.Or(full, w.usageBreach())
	if passed == "" {
		return
	}
	for ended, stop := range w.commands() {
		stop(passed)
		<-ended
	}
	w.unreported = passed
	// Nothing shows which process fills the disk.
	if full != "" || w.usageBreach() != "" {
		_, _ = w.supervisor.ask("purge") // fails only when the sandbox has ended
		w.disk.recount()
		w.unreported += " Every process in it was stopped, those in the background too."
	}
}

func (w *watchdog) usageBreach() breach {
	usage, err := w.supervisor.ask("measure", w.limits.MaxProcesses, w.limits.MaxMemory>>10)
	if err != nil {
		return ""
	}
	tasks, memory, oomKills := usage[0], usage[1]<<10, usage[2]
	killedByKernel := oomKills > w.oomKills
	w.oomKills, w.idle = oomKills, tasks <= w.ownTasks
	switch {
	case tasks > int64(w.limits.MaxProcesses):
		return breach(fmt.Sprintf("The sandbox passed its limit of %d processes and threads.", w.limits.MaxProcesses))
	case memory > w.limits.MaxMemory || killedByKernel:
		return breach(fmt.Sprintf("The sandbox passed its memory limit of %s.", formatBytes(w.limits.MaxMemory)))
	default:
		return ""
	}
}

func formatBytes(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
