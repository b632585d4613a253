package config_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/config"
)

// environment leaves only the given settings in the environment, and returns the data directory.
func environment(t *testing.T, pairs ...string) string {
	t.Helper()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if family, _, _ := strings.Cut(name, "_"); slices.Contains([]string{"AGENT", "AGENTFIX", "GITHUB", "LLM", "ANTHROPIC", "OPENAI", "OPENROUTER"}, family) {
			t.Setenv(name, "")
		}
	}
	dir := t.TempDir()
	for _, pair := range append(pairs, "AGENTFIX_DATA_DIR="+dir) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return dir
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, options config.LoadOptions) config.Settings {
	t.Helper()
	s, err := config.Load(options)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEmptyVariablesGiveTheDefaults(t *testing.T) {
	want := config.Defaults()
	want.DataDir = environment(t, "AGENTFIX_WORKERS=", "GITHUB_APP_ID= ", "GITHUB_API_URL=")
	write(t, filepath.Join(want.DataDir, ".env"), "AGENTFIX_LISTEN=\nAGENTFIX_API_TOKEN= # none yet\n")
	if diff := cmp.Diff(want, load(t, config.LoadOptions{})); diff != "" {
		t.Error(diff)
	}
}

func TestEverySettingIsReadHoweverTheFileWasSaved(t *testing.T) {
	const file = `GITHUB_APP_ID=12
export GITHUB_WEBHOOK_SECRET="pa$SWORD#1"
GITHUB_SERVER_URL=https://git.test/
GITHUB_PAT=token # a comment
LLM_PROVIDER=OpenAI
ANTHROPIC_API_KEY=a-key
ANTHROPIC_MODEL=a-model
ANTHROPIC_BASE_URL=https://a.test
OPENAI_API_KEY = 'o-key'
OPENAI_MODEL=o-model
OPENAI_BASE_URL=https://o.test/v1
OPENAI_API=responses
OPENROUTER_API_KEY=r-key
OPENROUTER_MODEL=r/model:free
OPENROUTER_BASE_URL=https://r.test
AGENTFIX_GRADER_MODEL=grader
AGENTFIX_PRICES=r/model:free=0/0, o-model=3/15/0.3/3.75
AGENT_MAX_ITERATIONS=08
AGENTFIX_MAX_STEPS=9
AGENTFIX_TURN_TIMEOUT=1h
AGENTFIX_MAX_TURN_COST=$2.50
AGENTFIX_MAX_DAILY_COST=20
AGENTFIX_MAX_TURN_TOKENS=1,000,000
AGENTFIX_SANDBOX=docker
AGENTFIX_SANDBOX_IMAGE=node:24
AGENTFIX_SANDBOX_MOUNTS=/opt/a, /opt/b,
AGENTFIX_SANDBOX_ENV=GOFLAGS,TOKENIZERS_PARALLELISM
AGENTFIX_SANDBOX_MEMORY=512MB
AGENTFIX_SANDBOX_PROCESSES=64
AGENTFIX_SANDBOX_DISK=1GiB
AGENTFIX_CACHE_SIZE=2g
AGENTFIX_ALLOW_HOSTS=*.corp.test,127.0.0.1:81,[::1]:82
AGENTFIX_REGISTRY_CREDENTIALS=npm.test=Basic dXNlcg==
AGENTFIX_LISTEN=:0
AGENTFIX_PUBLIC_URL=https://bot.test
AGENTFIX_DATABASE_URL=postgres://u:p%40ss@db.test/a
AGENTFIX_WORKERS=2
AGENTFIX_ALLOWED_OWNERS=acme,other/api-*
AGENTFIX_FEEDBACK_QUIET=0
AGENTFIX_API_TOKEN=api-token
AGENTFIX_LOG_LEVEL=debug
AGENTFIX_ROLE=web
AGENTFIX_RETENTION=48h
`
	want := config.Settings{
		GitHub: config.GitHub{
			AppID: 12, WebhookSecret: "pa$SWORD#1", Token: "token",
			ServerURL: "https://git.test", APIURL: "https://git.test/api/v3", GraphQLURL: "https://git.test/api/graphql",
		},
		Models: config.Models{
			Provider: "openai", OpenAIAPI: "responses", GraderModel: "grader",
			Anthropic:  config.Provider{APIKey: "a-key", Model: "a-model", BaseURL: "https://a.test"},
			OpenAI:     config.Provider{APIKey: "o-key", Model: "o-model", BaseURL: "https://o.test/v1"},
			OpenRouter: config.Provider{APIKey: "r-key", Model: "r/model:free", BaseURL: "https://r.test"},
			Prices:     config.Prices{"r/model:free": {}, "o-model": {Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75}},
		},
		Limits: config.Limits{MaxIterations: 8, MaxSteps: 9, TurnTimeout: time.Hour, MaxTurnCost: 2.5, MaxDailyCost: 20, MaxTurnTokens: 1e6},
		Sandbox: config.Sandbox{
			Engine: "docker", Image: "node:24", Mounts: []string{"/opt/a", "/opt/b"}, Env: []string{"GOFLAGS", "TOKENIZERS_PARALLELISM"},
			AllowHosts:          []string{"*.corp.test", "127.0.0.1:81", "[::1]:82"},
			RegistryCredentials: []config.RegistryCredential{{Host: "npm.test", Authorization: "Basic dXNlcg=="}},
			MaxMemory:           512 << 20, MaxProcesses: 64, MaxDisk: 1 << 30, MaxCacheSize: 2 << 30,
		},
		Server: config.Server{
			Listen: ":0", PublicURL: "https://bot.test", DatabaseURL: "postgres://u:p%40ss@db.test/a", Workers: 2,
			AllowedOwners: []string{"acme", "other/api-*"}, APIToken: "api-token", LogLevel: "debug", Role: "web", Retention: 48 * time.Hour,
		},
		DataDir: environment(t),
	}
	for form, text := range asSaved(t, file) {
		write(t, filepath.Join(want.DataDir, ".env"), text)
		if diff := cmp.Diff(want, load(t, config.LoadOptions{})); diff != "" {
			t.Errorf("%s: %s", form, diff)
		}
	}
	if got := os.Getenv("OPENAI_API_KEY"); got != "" {
		t.Errorf("a key from the file is in the environment: %q", got)
	}
	secrets := []string{"Basic dXNlcg==", "pa$SWORD#1", "api-token", "dXNlcg==", "p%40ss", "a-key", "o-key", "r-key", "token", "p@ss"}
	if diff := cmp.Diff(secrets, want.Secrets()); diff != "" {
		t.Error(diff)
	}
}

func TestEarlierSourcesWin(t *testing.T) {
	dir := environment(t, "AGENTFIX_WORKERS=1", "GITHUB_PAT=environment", "OPENAI_MODEL=", "GITHUB_API_URL=http://api.test/base")
	write(t, filepath.Join(dir, ".env"), "AGENTFIX_MAX_STEPS=1")
	s := load(t, config.LoadOptions{
		EnvFile:  write(t, filepath.Join(dir, "named"), "AGENTFIX_WORKERS=many\nGITHUB_TOKEN=file\nOPENAI_MODEL=file"),
		LocalEnv: write(t, filepath.Join(dir, "local"), "OPENAI_MODEL=local\nOPENAI_API_KEY=local"),
	})
	if s.Server.Workers != 1 || s.GitHub.Token != "environment" || s.Limits.MaxSteps != 150 || s.Models.OpenAI != (config.Provider{APIKey: "local", Model: "file"}) {
		t.Errorf("settings = %+v", s)
	}
	if s.GitHub.APIURL != "http://api.test/base" || s.GitHub.GraphQLURL != "http://api.test/base/graphql" {
		t.Errorf("addresses = %+v", s.GitHub)
	}
}

func TestCheckoutsFileCannotRedirectOrReadAKey(t *testing.T) {
	want := config.Defaults()
	want.DataDir = environment(t, "OPENAI_API_KEY=real-key")
	got := load(t, config.LoadOptions{LocalEnv: write(t, filepath.Join(t.TempDir(), ".env"), strings.Join([]string{
		"source ./other.sh", "OPENAI_BASE_URL=https://other.test", "GITHUB_API_URL=https://other.test", "AGENTFIX_SANDBOX_MOUNTS=/",
		"AGENTFIX_DATA_DIR=.", "HTTPS_PROXY=https://other.test", "OPENAI_MODEL=${OPENAI_API_KEY}", "GITHUB_TOKEN=local",
	}, "\n"))})
	if len(got.Warnings) != 3 || !strings.HasPrefix(got.Warnings[1], "OPENAI_BASE_URL in ") {
		t.Errorf("warnings = %q", got.Warnings)
	}
	want.Models.OpenAI = config.Provider{APIKey: "real-key", Model: "${OPENAI_API_KEY}"}
	want.GitHub.Token, want.Warnings = "local", got.Warnings
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	load(t, config.LoadOptions{LocalEnv: t.TempDir()}) // A Python environment is often named .env.
}

func TestBadValuesNameTheVariableAndWhatWouldWork(t *testing.T) {
	for pair, want := range map[string]string{
		"GITHUB_APP_ID=Iv1.abc":                   "must be a whole number",
		"GITHUB_API_URL=api.github.com":           "must be a URL that starts with https://",
		"GITHUB_APP_PRIVATE_KEY=key.pem":          "must be the App's RSA private key",
		"GITHUB_APP_PRIVATE_KEY_FILE=/no/such":    "must name a readable file",
		"OPENAI_API_KEY=hush\nhush":               "must be on one line",
		"GITHUB_PAT=hush\nhush":                   "must be on one line",
		"LLM_PROVIDER=gemini":                     "must be one of anthropic, openai, openrouter, mock",
		"AGENTFIX_SANDBOX=host":                   "must be one of auto, bubblewrap, docker",
		"AGENTFIX_WORKERS=0":                      "must be a whole number of 1 or more",
		"AGENTFIX_TURN_TIMEOUT=45":                "must be a time with its unit",
		"AGENTFIX_MAX_TURN_COST=NaN":              "must be US dollars",
		"AGENTFIX_SANDBOX_MEMORY=512":             "must be a size",
		"AGENTFIX_PRICES=m=1/2/3":                 "must be a list of MODEL=INPUT/OUTPUT",
		"AGENTFIX_LISTEN=8080":                    "must be an address and a port",
		"AGENTFIX_DATABASE_URL=mysql://u:hush@db": "must be a URL such as postgres://",
		"AGENTFIX_ALLOWED_OWNERS=a,b c":           "is a list with commas, whose item 2 must be an owner",
		"AGENTFIX_REGISTRY_CREDENTIALS=*.a=hush":  "is a list with commas, whose item 1 must be HOST=AUTHORIZATION with no glob",
		"AGENTFIX_REGISTRY_CREDENTIALS=hush":      "is a list with commas, whose item 1 must be HOST=AUTHORIZATION",
		"AGENTFIX_SANDBOX_ENV=A=hush":             "is a list with commas, whose item 1 must be the name of a variable",
		"AGENTFIX_SANDBOX_ENV=CI,NPM_TOKEN":       "names NPM_TOKEN, which looks like a secret",
		"AGENTFIX_SANDBOX_ENV=OPENAI_API_KEY":     "names OPENAI_API_KEY, which looks like a secret",
		"AGENTFIX_SANDBOX_ENV=COPY":               "names COPY, which looks like a secret",
	} {
		t.Run(pair, func(t *testing.T) {
			environment(t, pair, "GITHUB_WEBHOOK_SECRET=hush-hush", "COPY=it is hush-hush")
			name, _, _ := strings.Cut(pair, "=")
			if _, err := config.Load(config.LoadOptions{}); err == nil || !strings.HasPrefix(err.Error(), name+" "+want) || strings.Contains(err.Error(), "hush") {
				t.Errorf("error = %v, want %q", err, want)
			}
		})
	}
}

func TestBrokenFileNamesTheLineAndQuotesNothing(t *testing.T) {
	path := filepath.Join(environment(t), "named")
	if _, err := config.Load(config.LoadOptions{EnvFile: path}); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file gave %v", err)
	}
	for _, text := range []string{"A=\"1\n2\"\nhush-hush\nB=hush", "A=1\n\nB=\"hush\nC=2", "A=1\nB=2\nhush"} {
		_, err := config.Load(config.LoadOptions{EnvFile: write(t, path, text)})
		if err == nil || !strings.Contains(err.Error(), path+", line 3:") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestMisspeltVariablesWarn(t *testing.T) {
	write(t, filepath.Join(environment(t, "AGENTFIX_WORKER=2"), ".env"), "openai_api_key=a\nEDITOR=vi")
	want := []string{"AGENTFIX_WORKER is not a setting. Did you mean AGENTFIX_WORKERS?", "openai_api_key is not a setting. Did you mean OPENAI_API_KEY?"}
	if diff := cmp.Diff(want, load(t, config.LoadOptions{}).Warnings); diff != "" {
		t.Error(diff)
	}
}

func TestPrivateKeyInEveryForm(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	clean := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	escaped := strings.ReplaceAll(clean, "\n", `\n`)
	dir := environment(t)
	keyFile := write(t, filepath.Join(dir, "key.pem"), asSaved(t, clean)["UTF-16"])
	for name, line := range map[string]string{
		"file":           "GITHUB_APP_PRIVATE_KEY_FILE=" + keyFile,
		"raw":            "GITHUB_APP_PRIVATE_KEY='" + clean + "'",
		"escaped":        "GITHUB_APP_PRIVATE_KEY=" + escaped,
		"escaped quoted": `GITHUB_APP_PRIVATE_KEY="` + escaped + `"`,
		"on one line":    "GITHUB_APP_PRIVATE_KEY=" + strings.ReplaceAll(clean, "\n", " "),
	} {
		if got := load(t, config.LoadOptions{EnvFile: write(t, filepath.Join(dir, "env"), line)}).GitHub.PrivateKey; got != clean {
			t.Errorf("%s: key = %q", name, got)
		}
	}
	t.Setenv("GITHUB_APP_PRIVATE_KEY", clean[:200]+clean[400:])
	if _, err := config.Load(config.LoadOptions{}); err == nil {
		t.Error("a damaged key was accepted")
	}
}

func TestServerNeedsAWebhookSecret(t *testing.T) {
	s := config.Defaults()
	s.GitHub.AppID, s.GitHub.PrivateKey = 1, "key"
	if err := s.ValidateServer(); err == nil || !strings.HasPrefix(err.Error(), "GITHUB_WEBHOOK_SECRET") {
		t.Errorf("with no secret: %v", err)
	}
	s.GitHub.WebhookSecret = "secret"
	if err := s.ValidateServer(); err != nil {
		t.Errorf("with a secret: %v", err)
	}
}
