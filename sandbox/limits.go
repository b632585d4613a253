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
	shells     *standby
	limits     config.Sandbox

	// checking guards the fields down to mu.
	checking sync.Mutex
	disk     *diskGauge
	oomKills int64
	// empty is set while only the supervisor was there at the last check.
	empty bool
	// untold is the breach that the next command to end reports.
	untold breach

	mu sync.Mutex
	// running maps a channel that is closed when a command has ended to the function that stops it.
	running map[chan struct{}]context.CancelCauseFunc
	// latest is the command that began last, if no other was running then.
	latest chan struct{}
}

func watch(shells *standby, limits config.Sandbox, disk *diskGauge) *watchdog {
	s := shells.supervisor
	w := &watchdog{
		supervisor: s, shells: shells, limits: limits, disk: disk,
		empty: true, running: map[chan struct{}]context.CancelCauseFunc{},
	}
	go func() {
		for tick := time.Tick(watchInterval); ; {
			select {
			case <-s.ended:
				return
			case <-tick:
			}
			w.checking.Lock()
			if !w.empty || len(w.commands()) > 0 {
				w.enforce(false)
			}
			w.checking.Unlock()
		}
	}()
	return w
}

func (w *watchdog) exec(ctx context.Context, cmd Command) (Exit, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ended := make(chan struct{})
	w.mu.Lock()
	if w.latest = ended; len(w.running) > 0 {
		w.latest = nil
	}
	w.running[ended] = stop
	w.mu.Unlock()

	end, err := w.shells.exec(ctx, cmd)
	exit := end.Exit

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
	// Another command may have left a process since this one found none.
	if w.enforce(end.quiet && w.ranAlone(ended)); w.empty {
		w.startAheadIfIdle()
	}
	exit.Limit, w.untold = string(cmp.Or(w.untold, stoppedFor)), ""
	return exit, err
}

func (w *watchdog) startAheadIfIdle() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.running) == 0 {
		w.shells.startAhead()
	}
}

func (w *watchdog) ranAlone(command chan struct{}) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.latest == command
}

func (w *watchdog) commands() map[chan struct{}]context.CancelCauseFunc {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.running)
}

// enforce stops the running commands, and background processes only if that was not enough.
func (w *watchdog) enforce(quiet bool) {
	full := w.disk.breach()
	passed := full
	if w.empty = quiet; !quiet {
		passed = cmp.Or(full, w.usageBreach())
	}
	if passed == "" {
		return
	}
	for ended, stop := range w.commands() {
		stop(passed)
		<-ended
	}
	w.untold = passed
	// Nothing shows which process fills the disk.
	if full != "" || w.usageBreach() != "" {
		w.shells.drop()
		_, _ = w.supervisor.ask("purge") // fails only when the sandbox has ended
		w.disk.settle()
		w.untold += " Every process in it was stopped, those in the background too."
	}
}

func (w *watchdog) usageBreach() breach {
	usage, err := w.supervisor.ask("measure", w.limits.MaxProcesses, w.limits.MaxMemory>>10)
	if err != nil {
		return ""
	}
	tasks, memory, oomKills := usage[0], usage[1]<<10, usage[2]
	killedByKernel := oomKills > w.oomKills
	w.oomKills, w.empty = oomKills, tasks <= 1
	switch {
	case tasks > int64(w.limits.MaxProcesses):
		return breach(fmt.Sprintf("The sandbox passed its limit of %d processes and threads.", w.limits.MaxProcesses))
	case memory > w.limits.MaxMemory || killedByKernel:
		return breach(fmt.Sprintf("The sandbox passed its memory limit of %s.", size(w.limits.MaxMemory)))
	default:
		return ""
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
