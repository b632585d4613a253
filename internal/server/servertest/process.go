package servertest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// Token is the API token of every Process.
const Token = "a-token-for-the-tests-only"

// build has Go link the program into its build cache, where every package's tests share it until the
// source changes. That is why go.mod lists the program as a tool.
var build = sync.OnceValues(func() (string, error) {
	var complaints strings.Builder
	cmd := exec.Command("go", "tool", "-n", "agentfix")
	cmd.Stderr = &complaints
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("building: %w\n%s", err, &complaints)
	}
	return strings.TrimSpace(string(path)), nil
})

// Binary returns the path of the built program.
func Binary(tb testing.TB) string {
	tb.Helper()
	binary, err := build()
	if err != nil {
		tb.Fatal(err)
	}
	return binary
}

// Command returns the built program with the rig's settings, and env on top of them.
func (r *Rig) Command(env []string, args ...string) *exec.Cmd {
	r.Helper()
	s := r.Settings
	cmd := exec.CommandContext(context.WithoutCancel(r.Context()), Binary(r), args...)
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.DataDir,
		fmt.Sprint("GITHUB_APP_ID=", s.GitHub.AppID), "GITHUB_APP_PRIVATE_KEY=" + s.GitHub.PrivateKey,
		"GITHUB_WEBHOOK_SECRET=" + s.GitHub.WebhookSecret, "GITHUB_SERVER_URL=" + s.GitHub.ServerURL,
		"GITHUB_API_URL=" + s.GitHub.APIURL, "GITHUB_GRAPHQL_URL=" + s.GitHub.GraphQLURL,
		"LLM_PROVIDER=openai", "OPENAI_API_KEY=" + s.Models.OpenAI.APIKey,
		"OPENAI_MODEL=" + s.Models.OpenAI.Model, "OPENAI_BASE_URL=" + s.Models.OpenAI.BaseURL,
		"AGENTFIX_SANDBOX=bubblewrap", "AGENTFIX_LISTEN=127.0.0.1:0", "AGENTFIX_API_TOKEN=" + Token,
		"AGENTFIX_DATA_DIR=" + s.DataDir, "AGENTFIX_DATABASE_URL=" + s.Server.DatabaseURL,
		"AGENTFIX_ALLOWED_OWNERS=" + strings.Join(s.Server.AllowedOwners, ","),
		fmt.Sprint("AGENTFIX_WORKERS=", s.Server.Workers), fmt.Sprint("AGENTFIX_FEEDBACK_QUIET=", s.Server.FeedbackQuiet),
	}, env...)
	return cmd
}

// Disk returns the setting that gives a Process a data directory of its own, as on another machine.
func (r *Rig) Disk() string { return "AGENTFIX_DATA_DIR=" + sandboxtest.TempDir(r) }

// Process is "agentfix serve", running.
type Process struct {
	URL  string
	rig  *Rig
	cmd  *exec.Cmd
	done chan struct{}

	mu      sync.Mutex
	log     bytes.Buffer
	address chan string
}

// Spawn starts the built server and, unless it is only a worker, points the webhooks at it.
func (r *Rig) Spawn(env ...string) *Process {
	r.Helper()
	// It asks for missed deliveries at once, before its address is known here.
	defer r.Hub.Inject(localhub.Fault{Path: `/app/hook/deliveries$`, Stall: true, Times: localhub.Always})()
	address := make(chan string, 1)
	p := &Process{rig: r, cmd: r.Command(env, "serve"), done: make(chan struct{}), address: address}
	p.cmd.Stderr, p.cmd.WaitDelay = (*logWriter)(p), time.Second
	r.Must(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // Terminate reads the exit status
		close(p.done)
	}()
	r.Cleanup(func() {
		if r.Failed() {
			p.logState()
		}
		p.Kill()
	})
	select {
	case at := <-address:
		p.URL = "http://" + at
	case <-p.done:
		r.Fatal("the server did not start")
	}
	if !strings.Contains(strings.Join(env, " "), "AGENTFIX_ROLE=worker") {
		r.Hub.SetWebhookURL(p.URL + handlers.Route)
	}
	return p
}

// logState ends the process, and shows the end of its log and where our own goroutines stood.
func (p *Process) logState() {
	log := p.Log()
	p.rig.Logf("the log of process %d ends:\n%s", p.cmd.Process.Pid, log[max(len(log)-8<<10, 0):])
	p.Signal(syscall.SIGCONT)
	p.Signal(syscall.SIGQUIT)
	<-p.done
	for stack := range strings.SplitSeq(p.Log()[len(log):], "\n\n") {
		if strings.HasPrefix(stack, "goroutine ") && strings.Contains(stack, "/agentfix/") {
			p.rig.Log(stack)
		}
	}
}

var listening = regexp.MustCompile(`"address":"([^"]+)"`)

type logWriter Process

func (w *logWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log.Write(data)
	if w.address != nil {
		if match := listening.FindSubmatch(w.log.Bytes()); match != nil {
			w.address <- string(match[1])
			w.address = nil
		}
	}
	return len(data), nil
}

// Log is what it has logged so far.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// Signal sends it a signal, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill ends it with no warning, and returns once it is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Terminate asks it to stop, and insists that it does so cleanly.
func (p *Process) Terminate() {
	p.rig.Helper()
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
		Equal(p.rig, "exit status", p.cmd.ProcessState.ExitCode(), 0)
	case <-time.After(time.Minute):
		p.rig.Fatal("the server did not stop")
	}
}

// Get asks it for a path, with a bearer token unless that is empty.
func (p *Process) Get(path, token string) (status int, body string) {
	p.rig.Helper()
	req, err := http.NewRequestWithContext(p.rig.Context(), http.MethodGet, p.URL+path, nil)
	p.rig.Must(err)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	p.rig.Must(err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	p.rig.Must(err)
	return resp.StatusCode, string(data)
}

// Metrics returns its samples by name and labels, as Prometheus writes them.
func (p *Process) Metrics() map[string]float64 {
	p.rig.Helper()
	_, text := p.Get("/metrics", Token)
	samples := map[string]float64{}
	for line := range strings.Lines(text) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(number, 64); err == nil {
			samples[name] = value
		}
	}
	return samples
}
