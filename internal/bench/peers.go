package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/sandbox"
)

// peer takes a peer's figure. If that fails it says why, and the figure stays unmeasured.
func (b *bench) peer(name string, take func(*bench) figure) peerFigure {
	result := peerFigure{name: name}
	if err := isolate(b.ctx, func(b *bench) { result.figure = take(b) }); err != nil {
		note("%s could not be measured: %v", name, err)
	}
	return result
}

// offline returns the environment that sends a peer's other requests to a proxy that refuses them all.
func (b *bench) offline() (env []string) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		note("a peer was kept from reaching %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	b.cleanUp(proxy.Close)
	for _, setting := range []string{"http_proxy=" + proxy.URL, "https_proxy=" + proxy.URL, "no_proxy=127.0.0.1"} {
		name, value, _ := strings.Cut(setting, "=")
		env = append(env, setting, strings.ToUpper(name)+"="+value)
	}
	return append(env, "NODE_USE_ENV_PROXY=1", "DO_NOT_TRACK=1")
}

func nodeProgram(name string) string {
	return filepath.Join(peerDir, "node_modules", ".bin", name)
}

// startProbot starts an App that verifies and parses each delivery, and then does nothing.
func (b *bench) startProbot(app config.GitHub) (address string) {
	home, address := b.tempDir(), freeAddress()
	host, port, err := net.SplitHostPort(address)
	must(err)
	writeFile(filepath.Join(home, "app.mjs"), `export default (app) => { app.on(["issues", "issue_comment"], () => {}) }`)
	server := b.start(launch{
		args: []string{nodeProgram("probot"), "run", "./app.mjs"}, home: home,
		env: append(b.offline(), "NODE_ENV=production", "LOG_LEVEL=fatal", "HOST="+host, "PORT="+port, "WEBHOOK_PATH="+handlers.Route,
			fmt.Sprint("APP_ID=", app.AppID), "PRIVATE_KEY="+app.PrivateKey, "WEBHOOK_SECRET="+app.WebhookSecret,
			"GHE_PROTOCOL=http", "GHE_HOST="+strings.TrimPrefix(app.ServerURL, "http://")),
	})
	b.awaitHTTP(server, "http://"+address+"/ping")
	return address
}

// agentPeer is a coding agent that can be run on a checkout, against the scripted model.
type agentPeer struct {
	name string
	// configure makes a home that any number of launches can share.
	configure func(b *bench, modelURL string) launch
	shell     func(command string) scripted.Step
	end       scripted.Step
}

func (a agentPeer) launch(b *bench, m *model, checkout string) launch {
	l := a.configure(b, m.url)
	l.dir, l.env = checkout, append(l.env, b.offline()...)
	return l
}

var codex = agentPeer{
	name: "Codex CLI",
	configure: func(b *bench, modelURL string) launch {
		// It will not set up its sandbox from a home under the temporary directory.
		home := get(os.MkdirTemp(peerDir, "home"))
		b.cleanUp(func() { _ = sandbox.RemoveAll(home) })
		writeFile(filepath.Join(home, ".codex", "config.toml"), fmt.Sprintf(`model = "scripted"
model_provider = "scripted"
approval_policy = "never"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", metrics_exporter = "none", trace_exporter = "none" }
features = { apps = false, plugins = false, remote_plugin = false, daemon_auto_start = false, daemon_updates = false }
model_providers.scripted = { name = "scripted", base_url = %q, wire_api = "responses", request_max_retries = 0, stream_max_retries = 0 }
`, modelURL))
		return launch{home: home, args: []string{nodeProgram("codex"), "exec", "--strict-config", "--sandbox", "workspace-write", issueBody}}
	},
	shell: func(command string) scripted.Step {
		return scripted.Tool("exec_command", string(get(json.Marshal(map[string]string{"cmd": command}))))
	},
	end: scripted.Say("Done."),
}

var pi = agentPeer{
	name: "pi",
	configure: func(b *bench, modelURL string) launch {
		home := b.tempDir()
		writeFile(filepath.Join(home, ".pi", "agent", "models.json"), fmt.Sprintf(
			`{"providers": {"scripted": {"baseUrl": %q, "api": "openai-completions", "apiKey": "none", "models": [{"id": "scripted"}]}}}`, modelURL))
		return launch{
			home: home, env: []string{"PI_OFFLINE=1", "PI_SKIP_VERSION_CHECK=1", "PI_TELEMETRY=0"},
			args: []string{nodeProgram("pi"), "--provider", "scripted", "--model", "scripted", "--print", issueBody},
		}
	},
	shell: scripted.Bash,
	end:   scripted.Say("Done."),
}

var mini = agentPeer{
	name: "mini-swe-agent",
	configure: func(_ *bench, modelURL string) launch {
		return launch{
			env: []string{
				"MSWEA_CONFIGURED=1", "MSWEA_COST_TRACKING=ignore_errors", "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT=1",
				"LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_TELEMETRY=False", "HF_HUB_OFFLINE=1",
				"OPENAI_API_KEY=none", "OPENAI_API_BASE=" + modelURL,
			},
			args: []string{filepath.Join(peerDir, "venv", "bin", "mini"), "--yolo", "--exit-immediately", "--model", "openai/scripted", "--task", issueBody},
		}
	},
	shell: scripted.Bash,
	end:   scripted.Bash("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
}
