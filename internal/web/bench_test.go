package web_test

import (
	"io"
	"net/http"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/store/storetest"
)

// BenchmarkPages reads the store that seedWide fills: on SQLite, and on PostgreSQL if the tests have one.
func BenchmarkPages(b *testing.B) {
	b.Run("SQLite", func(b *testing.B) { benchmarkPages(b, "") })
	b.Run("PostgreSQL", func(b *testing.B) { benchmarkPages(b, storetest.PostgresURL(b)) })
}

func benchmarkPages(b *testing.B, databaseURL string) {
	rig := servertest.New(b, localhub.RepoSpec{})
	rig.Settings.Server.APIToken, rig.Settings.Server.Role, rig.Settings.Server.DatabaseURL = token, "web", databaseURL
	s := site{rig.Start()}
	seedWide(s)

	const deep = "before=run1001000"
	lists := []string{"/", "/?" + deep, "/?state=satisfied", "/?state=planned", "/?repository=example/r7&state=failed", "/overview?days=90", "/new"}
	measure(b, "operator", s.asOperator().client, s.URL, "", append(lists, "/?repository=example/none", "/overview", longRun, heavyRun, patchRun, turnsRun))
	for _, person := range []struct {
		name        string
		first, last int64
		paths       []string
	}{
		{"3 quiet repositories", 1, 3, lists},
		{"the busiest repository", busyRepo, busyRepo, lists},
		{"4500 repositories", 501, busyRepo, append(lists, "/installations", longRun)},
	} {
		client := s.as(servertest.Maintainer).client
		var grants []store.Grant
		for id := person.first; id <= person.last; id++ {
			grants = append(grants, store.Grant{Repo: run.Repo{ID: id, Owner: "example", Name: "r" + strconv.FormatInt(id, 10)}, CanWrite: true})
		}
		s.Must(s.Store().SetGrants(b.Context(), s.Hub.User(servertest.Maintainer).ID, grants))
		measure(b, person.name, client, s.URL, "", person.paths)
	}
	measure(b, "api", http.DefaultClient, s.URL+"/api/v1", token, []string{
		"/runs", "/runs?limit=100", "/runs?limit=100&state=queued", "/runs?limit=100&" + deep, "/runs?repository=example/r7", "/runs?repository=example/none",
		longRun + "/events?after=3000", heavyRun + "/events?limit=1000", patchRun, turnsRun,
	})
	measure(b, "server", http.DefaultClient, s.URL, token, []string{"/metrics"})
}

func measure(b *testing.B, who string, client *http.Client, root, bearer string, paths []string) {
	for _, path := range paths {
		b.Run(who+" "+path, func(b *testing.B) {
			request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, root+path, nil)
			if err != nil {
				b.Fatal(err)
			}
			request.Header.Set("Authorization", "Bearer "+bearer)
			var size int64
			before := cpuTime(b)
			for b.Loop() {
				response, err := client.Do(request.Clone(b.Context()))
				if err != nil {
					b.Fatal(err)
				}
				size, err = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
				if err != nil || response.StatusCode != http.StatusOK || response.Request.URL.Path != request.URL.Path {
					b.Fatalf("%s answered %s (%v)", response.Request.URL, response.Status, err)
				}
			}
			b.ReportMetric(float64((cpuTime(b)-before).Milliseconds())/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(size>>10), "KB/op")
		})
	}
}

// cpuTime is steadier than the clock on a busy machine. It counts the client too, but not PostgreSQL.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
