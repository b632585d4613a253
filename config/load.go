package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kelseyhightower/envconfig"
)

// LoadOptions name the files that Load reads after the environment.
type LoadOptions struct {
	// EnvFile must exist. Empty means the data directory's .env, if there is one.
	EnvFile string
	// LocalEnv comes last, and may belong to the repository being worked on.
	// It supplies only keys, the GitHub token, the provider and the model.
	LocalEnv string
	// AgentOnly reads Models, Limits and Sandbox, for a caller that supplies the rest.
	AgentOnly bool
}

// Load reads the operator's settings. An empty variable counts as unset. The
// error names every variable that is wrong, and what would work.
func Load(options LoadOptions) (Settings, error) {
	var vs variables
	if err := envconfig.Process("", &vs); err != nil {
		return Settings{}, fmt.Errorf("reading the environment: %w", err)
	}
	s := Defaults()
	file, err := operatorFile(options.EnvFile, cmp.Or(vs.DataDir.text, s.DataDir))
	if err != nil {
		return Settings{}, fmt.Errorf("reading settings: %w", err)
	}
	vs.fill(file)
	if err := vs.fillSaved(cmp.Or(vs.DataDir.text, s.DataDir)); err != nil {
		return Settings{}, fmt.Errorf("reading settings: %w", err)
	}
	s.Warnings = vs.misspellingWarnings(append(slices.Collect(maps.Keys(file)), ourEnvironment()...))
	for _, name := range []string{options.EnvFile, vs.PrivateKeyFile.text} {
		if file, err := absolutePath(name); err == nil {
			s.SecretFiles = append(s.SecretFiles, file)
		}
	}
	if options.LocalEnv != "" {
		s.Warnings = append(s.Warnings, vs.fillLocal(options.LocalEnv)...)
	}

	err = errors.Join(s.Models.read(&vs), s.Limits.read(&vs), s.Sandbox.read(&vs))
	if !options.AgentOnly {
		err = errors.Join(err, s.GitHub.read(&vs), s.Server.read(&vs), s.readDataDir(vs.DataDir))
	}
	return s, errors.Join(err, s.checkSandboxEnv())
}

func (s *Settings) readDataDir(v variable) error {
	if v.text == "" && s.DataDir == "" {
		return errors.New("AGENTFIX_DATA_DIR must be set, since this user has no home directory to keep state in")
	}
	return set(&s.DataDir, v, absolutePath)
}

func operatorFile(named, dataDir string) (map[string]string, error) {
	if named != "" {
		return readEnvFile(named)
	}
	dataDir, err := absolutePath(dataDir)
	if err != nil {
		return map[string]string{}, nil //nolint:nilerr // Load reports the directory itself.
	}
	file, err := readEnvFile(filepath.Join(dataDir, ".env"))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return file, err
}

// ourEnvironment lists the variables that can be meant for no other program.
func ourEnvironment() []string {
	var names []string
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AGENTFIX_") {
			names = append(names, name)
		}
	}
	return names
}

func (g *GitHub) read(vs *variables) error {
	g.WebhookSecret = vs.WebhookSecret.text
	g.ClientID, g.ClientSecret = vs.ClientID.text, vs.ClientSecret.text
	token := errors.Join(set(&g.Token, vs.PAT, headerValue), set(&g.Token, vs.Token, headerValue))
	key := set(&g.PrivateKey, vs.PrivateKey, privateKey)
	if vs.PrivateKey.text == "" {
		key = set(&g.PrivateKey, vs.PrivateKeyFile, privateKeyFile)
	}
	// Each address follows the one before it, so that an enterprise's token never goes to github.com.
	server := set(&g.ServerURL, vs.ServerURL, webURL)
	g.APIURL = APIURLOf(g.ServerURL)
	api := set(&g.APIURL, vs.APIURL, webURL)
	g.GraphQLURL = GraphQLURLOf(g.APIURL)
	return errors.Join(set(&g.AppID, vs.AppID, count), token, key, server, api, set(&g.GraphQLURL, vs.GraphQLURL, webURL))
}

// APIURLOf returns the usual address of the REST API of a GitHub server.
func APIURLOf(serverURL string) string {
	scheme, host, _ := strings.Cut(serverURL, "://")
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return scheme + "://api." + host
	}
	return serverURL + "/api/v3"
}

// GraphQLURLOf returns the usual address of the GraphQL API beside a REST API.
func GraphQLURLOf(apiURL string) string {
	return strings.TrimSuffix(apiURL, "/v3") + "/graphql"
}

func (m *Models) read(vs *variables) error {
	m.GraderModel = vs.GraderModel.text
	err := set(&m.Provider, vs.Provider, oneOf(ProviderNames()...))
	for _, v := range m.providerVariables() {
		err = errors.Join(err, set(v.target, *vs.ofProvider(v), v.parse))
	}
	return errors.Join(err, set(&m.Prices, vs.Prices, prices))
}

func (l *Limits) read(vs *variables) error {
	return errors.Join(
		set(&l.MaxIterations, vs.MaxIterations, count),
		set(&l.MaxSteps, vs.MaxSteps, count),
		set(&l.TurnTimeout, vs.TurnTimeout, timeout),
		set(&l.MaxTurnCost, vs.MaxTurnCost, dollars),
		set(&l.MaxDailyCost, vs.MaxDailyCost, dollars),
		set(&l.MaxTurnTokens, vs.MaxTurnTokens, count),
	)
}

func (s *Sandbox) read(vs *variables) error {
	s.Image = cmp.Or(vs.Image.text, s.Image)
	return errors.Join(
		set(&s.Engine, vs.Engine, oneOf("auto", "bubblewrap", "docker")),
		set(&s.Mounts, vs.Mounts, listOf(absolutePath)),
		set(&s.Env, vs.SandboxEnv, listOf(variableName)),
		set(&s.AllowHosts, vs.AllowHosts, listOf(hostGlob)),
		set(&s.RegistryCredentials, vs.RegistryCredentials, listOf(registryCredential)),
		set(&s.PrivateDependencies, vs.PrivateDependencies, listOf(repositoryGlob)),
		set(&s.MaxMemory, vs.MaxMemory, size),
		set(&s.MaxProcesses, vs.MaxProcesses, count),
		set(&s.MaxDisk, vs.MaxDisk, size),
		set(&s.MaxCacheSize, vs.MaxCacheSize, size),
	)
}

func (s *Server) read(vs *variables) error {
	s.APIToken = vs.APIToken.text
	return errors.Join(
		set(&s.Listen, vs.Listen, listenAddress),
		set(&s.PublicURL, vs.PublicURL, webURL),
		set(&s.DatabaseURL, vs.DatabaseURL, postgresURL),
		set(&s.Workers, vs.Workers, count),
		set(&s.AllowedOwners, vs.AllowedOwners, listOf(ownerGlob)),
		set(&s.FeedbackQuiet, vs.FeedbackQuiet, duration),
		set(&s.ForceDraft, vs.ForceDraft, boolean),
		set(&s.PullLabels, vs.PullLabels, listOf(verbatim)),
		set(&s.Role, vs.Role, oneOf("all", "web", "worker")),
		set(&s.Retention, vs.Retention, timeout),
		set(&s.LogLevel, vs.LogLevel, oneOf("debug", "info", "warn", "error")),
	)
}

// set parses a variable into target, which keeps its default if the variable is unset.
// The error leaves the value out, since a secret may have been put in the wrong place.
func set[T any](target *T, v variable, parse parser[T]) error {
	if v.text == "" {
		return nil
	}
	value, err := parse(v.text)
	if err != nil {
		return fmt.Errorf("%s %w", v.name, err)
	}
	*target = value
	return nil
}

// ValidateServer reports what "agentfix serve" needs and does not have.
func (s Settings) ValidateServer() error {
	var missing []error
	if s.GitHub.AppID == 0 {
		missing = append(missing, errors.New("GITHUB_APP_ID is not set: it is the App ID on the App's settings page"))
	}
	if s.GitHub.PrivateKey == "" {
		missing = append(missing, errors.New("GITHUB_APP_PRIVATE_KEY_FILE (or GITHUB_APP_PRIVATE_KEY) is not set: generate a key on the App's settings page"))
	}
	if s.GitHub.WebhookSecret == "" {
		missing = append(missing, errors.New("GITHUB_WEBHOOK_SECRET is empty, so anyone could forge a webhook: set it to the App's webhook secret"))
	}
	return errors.Join(missing...)
}
