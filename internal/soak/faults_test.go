//go:build soak

package soak

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/internal/store"
)

const (
	// A kill resets a process's memory, so kills end once this share of the issues is done.
	killsUntil = 0.5
	// Memory is flat if its last stretch is within this factor of an earlier one.
	memoryGrowth = 1.2
)

type machine struct {
	*servertest.Process
	disk string
	// resident samples the memory of the running process, in megabytes.
	resident []float64
}

func (m *machine) dir() string { return strings.TrimPrefix(m.disk, "AGENTFIX_DATA_DIR=") }

func (s *soak) start(m *machine) {
	process := s.Spawn(m.disk)
	s.mu.Lock()
	defer s.mu.Unlock()
	m.Process, m.resident = process, nil
}

func (s *soak) anyMachine() *machine { return s.machines[rand.IntN(len(s.machines))] }

func (s *soak) pointWebhooksAtAny() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Hub.SetWebhookURL(s.anyMachine().URL + handlers.Route)
}

// injectFaults kills and pauses processes, and restarts the database, until done is closed.
// It goes by the work done and not by the clock, so that a slow machine meets no more than a fast one.
func (s *soak) injectFaults(done <-chan struct{}) {
	for {
		for next := s.modelCalls.Load() + 10 + rand.Int64N(80); s.modelCalls.Load() < next; {
			select {
			case <-done:
				return
			case <-time.After(time.Second):
			}
			for _, m := range s.machines {
				m.resident = append(m.resident, m.Metrics()["process_resident_memory_bytes"]/(1<<20))
			}
		}
		m, share := s.anyMachine(), max(float64(s.finished.Load())/float64(*issues), time.Since(s.began).Seconds()/within.Seconds())
		switch {
		case s.database != nil && s.restarts == 0 && share > killsUntil/2:
			s.restarts++
			s.database.restart()
		case share < killsUntil && rand.IntN(4) > 0:
			s.kills++
			m.Kill()
			s.start(m)
		case rand.IntN(3) == 0:
			// Half of the pauses outlast a lease.
			s.pauses++
			m.Signal(syscall.SIGSTOP)
			time.Sleep(store.LeaseTime/2 + rand.N(store.LeaseTime))
			m.Signal(syscall.SIGCONT)
		}
		s.Logf("%s: %d of %d issues are done", time.Now().Format(time.TimeOnly), s.finished.Load(), *issues)
	}
}

// checkMemory leaves out the first third of the samples, in which the process warms up.
func (s *soak) checkMemory(m *machine) {
	third := len(m.resident) / 3
	if third == 0 {
		s.Error("the run was too short to measure memory")
		return
	}
	median := func(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
	middle, last := median(m.resident[third:2*third]), median(m.resident[2*third:])
	s.Logf("memory over the last %d samples: %.0f MB in the middle, %.0f MB at the end, %.0f MB at most; %.0f goroutines when idle",
		len(m.resident), middle, last, slices.Max(m.resident), m.Metrics()["go_goroutines"])
	if middle == 0 || last > middle*memoryGrowth {
		s.Error("memory is not flat")
	}
}

// checkNothingIsLeft restarts the process, to have the sweep now that would come within ten minutes.
func (s *soak) checkNothingIsLeft(m *machine) {
	dir := m.dir()
	under := func(parts ...string) (paths []string) {
		for _, part := range parts {
			found, _ := filepath.Glob(filepath.Join(dir, part, "*"))
			paths = append(paths, found...)
		}
		return paths
	}
	m.Terminate()
	s.start(m)
	for deadline := time.Now().Add(time.Minute); len(under("workspaces", "scratch")) > 0 && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	m.Terminate()
	if left := under("workspaces", "scratch", "sandbox/sandboxes"); len(left) > 0 {
		s.Errorf("left on the disk: %q", left)
	}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		for _, file := range []string{"cmdline", "mountinfo"} {
			if text, _ := os.ReadFile(filepath.Join(process, file)); bytes.Contains(text, []byte(dir)) {
				s.Errorf("%s/%s still names %s", process, file, dir)
			}
		}
	}
}
