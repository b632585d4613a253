package workspace

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/conda"
	"github.com/agentfix/agentfix/internal/toolchain"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

func TestVariablesReachEveryCommandAndTheCacheKey(t *testing.T) {
	f := newFixture(t, files{"a": ""})
	f.Policy.SetupCommand = `echo "$MODE" >~/mode`
	f.Policy.Env = []string{"MODE=one", "PATH=$PWD/bin:${PATH}", "LIB=~/a:${HOME}/b:$LIB", "WORD=pa$$HOMEly", "JAVA_TOOL_OPTIONS=-Xss2m"}
	env := f.prepare()
	w := f.open(env, f.Base)
	equal(t, f.run(w, `echo $(cat ~/mode) "${PATH%%:*}" "$LIB" "$WORD"`), "one /workspace/bin /home/agent/a:/home/agent/b pa$$HOMEly")
	f.run(w, `[[ $JAVA_TOOL_OPTIONS == *proxyHost*" -Xss2m" ]]`)

	f.Policy.Env = []string{"MODE=two"}
	other := f.prepare()
	equal(t, f.run(f.open(other, f.Base), "cat ~/mode"), "two")
	if other.Fingerprint() == env.Fingerprint() {
		t.Error("the fingerprint outlived a change of variables")
	}
}

func TestServicesStartFromWhatSetupLeft(t *testing.T) {
	if postgres, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres"); os.Getenv("CI") != "true" {
		if _, err := exec.LookPath("redis-server"); err != nil || len(postgres) == 0 {
			t.Skip("PostgreSQL or Redis is not installed")
		}
	}
	f := newFixture(t, files{"schema.sql": "create table t as select 1 as a;"})
	f.Policy.Services = []config.Service{
		{Name: "postgres", Port: 5544, Host: "db", User: `a"b`, Password: "it's", Database: "app"},
		{Name: "redis", Password: `p "w`},
	}
	f.Policy.Env = []string{"PGHOST=db", "PGPORT=5544", `PGUSER=a"b`, "PGPASSWORD=it's", "PGDATABASE=app", `REDISCLI_AUTH=p "w`}
	f.Policy.SetupCommand = "psql -v ON_ERROR_STOP=1 -f schema.sql; redis-cli incr n"
	f.Policy.ServiceCommand = "redis-cli incrby n 10"
	const state = "echo $(psql -Atc 'select sum(a) from t') $(redis-cli get n)"

	env := f.prepare()
	first := f.resume(env, "kept", f.Base)
	equal(t, f.run(first, "psql -qc 'insert into t values (5)';"+state), "6 11")
	f.run(first, "! PGPASSWORD=other psql -c '' && env -u PGHOST -u PGUSER -u PGDATABASE psql -c ''")
	equal(t, f.run(f.open(f.prepare(), f.Base), state), "1 11")
	equal(t, f.setups.Load(), 1)

	// Setup would fail on the table that it made before.
	equal(t, f.run(f.open(env, f.change(files{"schema.sql": "create table t as select 2 as a;"})), state), "2 11")

	check(t, first.Close())
	equal(t, f.run(f.resume(env, "kept", f.Base), "psql -Atc 'select sum(a) from t'"), "6")
}

// serveChannel serves a conda channel whose packages each have a program and a post-link script.
func serveChannel(t *testing.T, programs map[string]string) (address string, requests *atomic.Int32) {
	type record struct {
		Name        string `json:"name"`
		Version     string `json:"version"`
		Build       string `json:"build"`
		BuildNumber int    `json:"build_number"`
		SHA256      string `json:"sha256,omitempty"`
	}
	channel, records := t.TempDir(), map[string]record{}
	for name, program := range programs {
		dir, file, r := t.TempDir(), name+"-5.1-0.tar.bz2", record{Name: name, Version: "5.1", Build: "0"}
		script := "bin/." + name + "-post-link.sh"
		for path, text := range (files{
			"info/index.json": string(must(json.Marshal(r))), "info/files": "bin/" + program + "\n" + script + "\n",
			"bin/" + program: "#!/bin/sh\necho " + name + " linked on $(cat ${0%/*}/../linked)\n", script: `uname -n >"$PREFIX/linked"`,
		}) {
			check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
			check(t, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o755))
		}
		check(t, exec.CommandContext(t.Context(), "tar", "-C", dir, "-cjf", filepath.Join(channel, file), "info", "bin").Run())
		r.SHA256 = fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(filepath.Join(channel, file)))))
		records[file] = r
	}
	check(t, os.WriteFile(filepath.Join(channel, "repodata.json"), must(json.Marshal(map[string]map[string]record{"packages": records})), 0o644))
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.ServeFile(w, r, filepath.Join(channel, filepath.Base(r.URL.Path)))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), requests
}

func TestWhatTheHostLacksComesFromCondaForgeOnce(t *testing.T) {
	if _, err := conda.Micromamba(); err != nil {
		t.Skip("micromamba is not installed") // In CI too, since not every distribution has it.
	}
	address, requests := serveChannel(t, map[string]string{"nodejs": "node", "libgreet": "greet"})
	t.Setenv("CONDA_CHANNEL_ALIAS", "http://"+address)
	f := newFixture(t, files{"a": ""})
	f.manager = New(sandboxtest.TempDir(t), sandboxtest.EngineWith(t, config.Sandbox{
		Engine: "bubblewrap", AllowHosts: []string{address}, Env: []string{"CONDA_CHANNEL_ALIAS"},
	}))
	f.Policy.Toolchains = []config.Toolchain{
		{Name: "nodejs", Version: "3", Fallbacks: []string{"5"}}, {Name: "absent", Optional: true}, {Name: "libgreet-dev"}, {Name: "git"},
	}
	first := f.prepare()
	asked := requests.Load()
	f.Key = "another repository"
	env := f.prepare()
	equal(t, requests.Load(), asked)
	supplied := env.Supplied()
	equal(t, supplied[1].Origin, toolchain.Host)
	equal(t, []string{supplied[0].String(), supplied[2].String()}, []string{"node 5.1 (conda-forge)", "libgreet-dev 5.1 (conda-forge)"})
	if notes := env.Notes(); len(notes) != 2 || !strings.Contains(notes[0], "Node.js 3") || !strings.Contains(notes[1], "`absent`") {
		t.Errorf("notes = %q", notes)
	}

	check(t, f.manager.Sweep(t.Context(), 1))
	w := f.open(env, f.Base)
	equal(t, f.run(w, `node; greet; ! touch "$(command -v greet)" 2>/dev/null`), "nodejs linked on sandbox\nlibgreet linked on sandbox")

	f.Policy.Toolchains = []config.Toolchain{{Name: "node", Version: "3"}}
	_, err := f.manager.Prepare(t.Context(), f.source())
	wantProblem(t, err, "Node.js 3 is needed", "conda-forge does not have it")

	check(t, w.Close())
	first.Close()
	env.Close()
	check(t, f.manager.Sweep(t.Context(), 1))
	equal(t, subdirectories(f.manager.data.path(packagesDir)), nil)
}
