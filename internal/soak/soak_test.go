//go:build soak

package soak

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

var (
	issues = flag.Int("issues", 500, "how many issues to fix and review")
	within = flag.Duration("within", 40*time.Minute, "open no further issue after this long")
)

const (
	installations = 25
	// inFlight is how many issues are between their label and their last reply at once.
	inFlight  = 40
	errorRate = 0.05
	// outcomeTimeout is how long one request may go without an outcome before it counts as lost.
	outcomeTimeout = 15 * time.Minute
)

func TestSQLite(t *testing.T) { newSoak(t).run(1, 4) }

func TestPostgreSQL(t *testing.T) {
	database := startPostgres(t)
	s := newSoak(t)
	s.database, s.Settings.Server.DatabaseURL = database, database.url
	s.run(3, 2)
}

type soak struct {
	*servertest.Rig
	database  *postgres
	scenarios []*scenario
	finished  atomic.Int64
	began     time.Time

	// mu guards each machine's process, which the webhooks are sent to.
	mu       sync.Mutex
	machines []*machine

	kills, pauses, restarts          int
	modelCalls, modelErrors, doubled atomic.Int64
}

func newSoak(t *testing.T) *soak {
	t.Helper()
	// Not hubtest's: checking this many requests against the API's description would take minutes.
	hub, err := localhub.Start(localhub.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	s := &soak{Rig: servertest.NewWithHub(t, hub, localhub.RepoSpec{})}
	s.Settings.Server.AllowedOwners = []string{"*"}

	var repos []*localhub.Repo
	for i := range min(installations, *issues) {
		repos = append(repos, hub.CreateRepo(localhub.RepoSpec{
			Owner: fmt.Sprint("team-", i), Files: servertest.Project(nil), Writers: []string{servertest.Maintainer, servertest.Reviewer},
		}))
	}
	for i := range *issues {
		s.scenarios = append(s.scenarios, newScenario(repos[i%len(repos)], i))
	}

	s.Play(s.unreliable(servertest.Steady))
	s.Grade(s.unreliable(scripted.Pass()))
	for _, fault := range []localhub.Fault{
		{Status: http.StatusInternalServerError},
		{Drop: true},
		{Status: http.StatusBadGateway, AfterEffect: true},
		{Drop: true, AfterEffect: true},
	} {
		fault.Times, fault.Share = localhub.Always, errorRate/4
		hub.Inject(fault)
	}
	hub.Hold()
	return s
}

func (s *soak) unreliable(step scripted.Step) scripted.Step {
	return scripted.Forever(scripted.Func(func(context.Context, scripted.Request) scripted.Step {
		if s.modelCalls.Add(1); rand.Float64() < errorRate {
			s.modelErrors.Add(1)
			return scripted.Status(http.StatusInternalServerError, "The model is overloaded.")
		}
		return step
	}))
}

func (s *soak) run(processes, workersEach int) {
	s.Settings.Server.Workers = workersEach
	for range processes {
		m := &machine{disk: s.Disk()}
		s.start(m)
		s.machines = append(s.machines, m)
	}
	s.Settings.DataDir = s.machines[0].dir() // where Idle finds an SQLite file
	s.began = time.Now()
	ctx, cancel := context.WithCancel(s.Context())
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	background.Go(func() { s.deliver(ctx) })

	done := make(chan struct{})
	background.Go(func() {
		defer close(done)
		var group errgroup.Group
		group.SetLimit(inFlight)
		for i, scenario := range s.scenarios {
			if time.Since(s.began) > *within {
				s.scenarios = s.scenarios[:i]
				break
			}
			group.Go(func() error {
				if err := scenario.play(ctx); err != nil {
					s.Errorf("%s: %v", scenario, err)
				}
				s.finished.Add(1)
				return nil
			})
		}
		_ = group.Wait() // each has reported for itself
	})
	s.injectFaults(done)
	took := time.Since(s.began)

	s.Idle()
	s.report(took)
	for _, scenario := range s.scenarios {
		if err := scenario.checkNothingIsDoubled(); err != nil {
			s.Errorf("%s: %v", scenario, err)
		}
	}
	s.checkBranches()
	for _, m := range s.machines {
		s.checkMemory(m)
		s.checkNothingIsLeft(m)
	}
}

// deliver sends the webhooks in shuffled batches, each batch to any process, and a fifth of them twice.
func (s *soak) deliver(ctx context.Context) {
	var sending sync.WaitGroup
	defer sending.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(500 * time.Millisecond):
		}
		batch := s.Hub.TakeHeld()
		for _, d := range batch {
			if rand.IntN(5) == 0 {
				batch = append(batch, d)
				s.doubled.Add(1)
			}
		}
		rand.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
		s.pointWebhooksAtAny()
		sending.Go(func() {
			for _, d := range batch {
				s.Hub.Deliver(d)
			}
		})
	}
}

func (s *soak) report(took time.Duration) {
	var turns, retries, failed, missed int
	for _, scenario := range s.scenarios {
		turns, retries = turns+1+len(scenario.feedback)+scenario.retries, retries+scenario.retries
	}
	requests, deliveries := s.Hub.Requests(), s.Hub.Deliveries()
	for _, request := range requests {
		if request.Injected {
			failed++
		}
	}
	for _, d := range deliveries {
		if d.Status/100 != 2 {
			missed++
		}
	}
	s.Logf("%d of %d issues and %d turns in %s; %d turns ended as failed and were asked for again",
		len(s.scenarios), *issues, turns, took.Round(time.Second), retries)
	s.Logf("%d kills, %d pauses, %d database restarts", s.kills, s.pauses, s.restarts)
	s.Logf("%d deliveries: %d doubled, %d failed", len(deliveries), s.doubled.Load(), missed)
	s.Logf("%d requests to GitHub: %d failed", len(requests), failed)
	s.Logf("%d model calls: %d failed", s.modelCalls.Load(), s.modelErrors.Load())
}
