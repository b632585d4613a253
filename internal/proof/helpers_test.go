package proof_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git/gittest"
	"github.com/agentfix/agentfix/internal/proof"
	"github.com/agentfix/agentfix/internal/workspace"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// files maps paths to content. In a change, empty content deletes.
type files map[string]string

func (f files) with(more files) files {
	merged := maps.Clone(f)
	maps.Copy(merged, more)
	return merged
}

// fixture is a repository that is set up and ready for proofs.
type fixture struct {
	t     *testing.T
	input proof.Input
	// realRepeats is set where the repeats are under test. Elsewhere they are few, to save time.
	realRepeats bool
}

func newManager(t *testing.T, options ...func(*config.Sandbox)) *workspace.Manager {
	t.Helper()
	settings := config.Defaults().Sandbox
	for _, option := range options {
		option(&settings)
	}
	return workspace.New(sandboxtest.TempDir(t), sandboxtest.EngineWith(t, settings))
}

func newFixture(t *testing.T, base files, options ...func(*config.Sandbox)) fixture {
	t.Helper()
	return fixtureOn(t, newManager(t, options...), base)
}

// fixtureOn reads the policy from the base's own .ai/config.yaml, as a turn does.
func fixtureOn(t *testing.T, manager *workspace.Manager, base files) fixture {
	t.Helper()
	repo, commit := gittest.New(t, base)
	tree, err := repo.Files(t.Context(), commit)
	check(t, err)
	defer tree.Close()
	policy, err := config.LoadPolicy(tree)
	check(t, err)
	plan, err := ecosystem.Detect(tree, policy)
	check(t, err)
	env, err := manager.Prepare(t.Context(), workspace.Source{Key: commit, Repo: repo, Base: commit, BaseBranch: "main", Plan: plan, Policy: policy})
	check(t, err)
	t.Cleanup(func() { env.Close() })
	return fixture{t: t, input: proof.Input{Env: env, Repo: repo, Base: commit, Plan: plan, Policy: policy}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) start() *proof.Prover {
	if !f.realRepeats {
		f.input.Repeats = proof.Repeats{Without: 1, With: 2, Old: 2, New: 2}
	}
	prover := proof.Start(f.t.Context(), f.input)
	f.t.Cleanup(prover.Close)
	return prover
}

func (f fixture) tree(change files) string {
	f.t.Helper()
	tree, err := f.input.Repo.Tree(f.t.Context(), gittest.Change(f.t, f.input.Repo, f.input.Base, change))
	check(f.t, err)
	return tree
}

func (f fixture) prove(change files, claim task.Claim) task.Proof {
	f.t.Helper()
	got, err := f.start().Prove(f.t.Context(), proof.Request{Tree: f.tree(change), Claim: claim})
	check(f.t, err)
	return got
}

// scenario is a change and what its proof must say.
type scenario struct {
	base, change files
	claim        task.Claim
	status       task.Status
	// says must appear in what the model is sent, in the reason, or in a detail, as the status has it.
	says string
	// want is compared when it is set, apart from the status, the checks and the hunk counts.
	want *task.Proof
}

// runScenarios gives the scenarios that have the same base one Prover, and so its test runs, as the attempts of a turn have.
func runScenarios(t *testing.T, base files, scenarios map[string]scenario, options ...func(*config.Sandbox)) {
	t.Helper()
	manager, provers := newManager(t, options...), map[string]*proof.Prover{}
	for name, s := range scenarios {
		key := fmt.Sprint(s.base)
		t.Run(name, func(sub *testing.T) {
			if provers[key] == nil {
				provers[key] = fixtureOn(t, manager, base.with(s.base)).start()
			}
			f := fixture{t: sub, input: provers[key].Input}
			got, err := provers[key].Prove(sub.Context(), proof.Request{Tree: f.tree(s.change), Claim: s.claim})
			check(sub, err)
			s.expect(sub, got)
		})
	}
}

func (s scenario) expect(t *testing.T, got task.Proof) {
	t.Helper()
	var details, everything strings.Builder
	for _, check := range got.Checks {
		details.WriteString(check.Detail + "\n")
		everything.WriteString(check.ID + " " + string(check.Status) + ": " + check.Detail + "\n" + check.Log + "\n")
	}
	text := map[task.Status]string{task.Pass: details.String(), task.Fail: proof.SendBack(got), task.Unknown: got.Reason + got.Remedy}[s.status]
	if got.Status != s.status || !strings.Contains(text, s.says) {
		t.Errorf("got %s, want %s with %q:\n%s", got.Status, s.status, s.says, &everything)
	}
	if s.want == nil {
		return
	}
	ignored := cmpopts.IgnoreFields(task.Proof{}, "Status", "Command", "Checks", "Reason", "Remedy", "HunksTried", "HunksTotal")
	if diff := cmp.Diff(*s.want, got, ignored, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("proof (-want +got):\n%s\n%s", diff, &everything)
	}
}

func declaring(names ...string) task.Claim {
	var claim task.Claim
	for _, name := range names {
		claim.ChangedTests = append(claim.ChangedTests, task.ChangedTest{Name: name, Reason: "asked for"})
	}
	return claim
}

// counter lets tests in fresh sandboxes count their runs: each path answers with its number of visits.
type counter struct {
	mu     sync.Mutex
	visits map[string]int
	host   string
}

func newCounter(t *testing.T) *counter {
	t.Helper()
	c := &counter{visits: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.visits[r.URL.Path]++
		_, _ = w.Write([]byte(strings.Repeat(".", c.visits[r.URL.Path])))
	}))
	t.Cleanup(server.Close)
	c.host = server.Listener.Addr().String()
	return c
}

func (c *counter) allow(settings *config.Sandbox) { settings.AllowHosts = []string{c.host} }

func (c *counter) count(path string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.visits[path]
}

// module is Python whose visit(name) goes through the sandbox's proxy. Importing http.client would double the time of a test run.
func (c *counter) module() string {
	return `import _socket, os
def visit(name):
    proxy = _socket.socket()
    proxy.connect((b"127.0.0.1", int(os.environ["http_proxy"].rstrip("/").rpartition(":")[2])))
    proxy.sendall(b"GET http://` + c.host + `/%s HTTP/1.0\r\n\r\n" % name.encode())
    return len(b"".join(iter(lambda: proxy.recv(4096), b"")).partition(b"\r\n\r\n")[2])
`
}
