package config

import (
	"os"
	"reflect"
	"strings"

	"github.com/samber/lo"
)

// variable is the text of one setting, before it is understood. Empty means unset.
type variable struct {
	name string
	text string
	// local lets a checkout's own .env file set it.
	local bool
}

// Decode is how envconfig hands over a value.
func (v *variable) Decode(text string) error {
	v.text = strings.TrimSpace(text)
	return nil
}

// variables lists every setting. Those tagged "local" may come from a
// checkout's own .env file: none of them says where a key is sent.
type variables struct {
	AppID          variable `envconfig:"GITHUB_APP_ID"`
	PrivateKey     variable `envconfig:"GITHUB_APP_PRIVATE_KEY"`
	PrivateKeyFile variable `envconfig:"GITHUB_APP_PRIVATE_KEY_FILE"`
	WebhookSecret  variable `envconfig:"GITHUB_WEBHOOK_SECRET"`
	ClientID       variable `envconfig:"GITHUB_CLIENT_ID"`
	ClientSecret   variable `envconfig:"GITHUB_CLIENT_SECRET"`
	ServerURL      variable `envconfig:"GITHUB_SERVER_URL"`
	APIURL         variable `envconfig:"GITHUB_API_URL"`
	GraphQLURL     variable `envconfig:"GITHUB_GRAPHQL_URL"`
	Token          variable `envconfig:"GITHUB_TOKEN" local:"true"`
	PAT            variable `envconfig:"GITHUB_PAT" local:"true"`

	Provider    variable `envconfig:"LLM_PROVIDER" local:"true"`
	GraderModel variable `envconfig:"AGENTFIX_GRADER_MODEL"`
	Prices      variable `envconfig:"AGENTFIX_PRICES"`
	// providers holds, by name, the variables that the table of providers declares.
	providers map[string]*variable

	MaxIterations variable `envconfig:"AGENT_MAX_ITERATIONS"`
	MaxSteps      variable `envconfig:"AGENTFIX_MAX_STEPS"`
	TurnTimeout   variable `envconfig:"AGENTFIX_TURN_TIMEOUT"`
	MaxTurnCost   variable `envconfig:"AGENTFIX_MAX_TURN_COST"`
	MaxDailyCost  variable `envconfig:"AGENTFIX_MAX_DAILY_COST"`
	MaxTurnTokens variable `envconfig:"AGENTFIX_MAX_TURN_TOKENS"`

	Engine              variable `envconfig:"AGENTFIX_SANDBOX"`
	Image               variable `envconfig:"AGENTFIX_SANDBOX_IMAGE"`
	Mounts              variable `envconfig:"AGENTFIX_SANDBOX_MOUNTS"`
	SandboxEnv          variable `envconfig:"AGENTFIX_SANDBOX_ENV"`
	MaxMemory           variable `envconfig:"AGENTFIX_SANDBOX_MEMORY"`
	MaxProcesses        variable `envconfig:"AGENTFIX_SANDBOX_PROCESSES"`
	MaxDisk             variable `envconfig:"AGENTFIX_SANDBOX_DISK"`
	MaxCacheSize        variable `envconfig:"AGENTFIX_CACHE_SIZE"`
	AllowHosts          variable `envconfig:"AGENTFIX_ALLOW_HOSTS"`
	RegistryCredentials variable `envconfig:"AGENTFIX_REGISTRY_CREDENTIALS"`
	PrivateDependencies variable `envconfig:"AGENTFIX_PRIVATE_DEPENDENCIES"`

	Listen        variable `envconfig:"AGENTFIX_LISTEN"`
	PublicURL     variable `envconfig:"AGENTFIX_PUBLIC_URL"`
	DataDir       variable `envconfig:"AGENTFIX_DATA_DIR"`
	DatabaseURL   variable `envconfig:"AGENTFIX_DATABASE_URL"`
	Workers       variable `envconfig:"AGENTFIX_WORKERS"`
	AllowedOwners variable `envconfig:"AGENTFIX_ALLOWED_OWNERS"`
	FeedbackQuiet variable `envconfig:"AGENTFIX_FEEDBACK_QUIET"`
	ForceDraft    variable `envconfig:"AGENTFIX_FORCE_DRAFT"`
	PullLabels    variable `envconfig:"AGENTFIX_PULL_LABELS"`
	APIToken      variable `envconfig:"AGENTFIX_API_TOKEN"`
	LogLevel      variable `envconfig:"AGENTFIX_LOG_LEVEL"`
	Role          variable `envconfig:"AGENTFIX_ROLE"`
	Retention     variable `envconfig:"AGENTFIX_RETENTION"`
}

// ofProvider returns one of the providers' variables, which starts with its value in the environment.
func (vs *variables) ofProvider(v providerVariable) *variable {
	if vs.providers == nil {
		vs.providers = map[string]*variable{}
	}
	if vs.providers[v.name] == nil {
		vs.providers[v.name] = &variable{name: v.name, text: strings.TrimSpace(os.Getenv(v.name)), local: v.local}
	}
	return vs.providers[v.name]
}

// all returns every variable, with its name and local filled in.
func (vs *variables) all() (all []*variable) {
	for field, value := range reflect.ValueOf(vs).Elem().Fields() {
		if !field.IsExported() { // the providers' place in the order
			for _, declared := range new(Models).providerVariables() {
				all = append(all, vs.ofProvider(declared))
			}
			continue
		}
		v, _ := reflect.TypeAssert[*variable](value.Addr())
		v.name, v.local = field.Tag.Get("envconfig"), field.Tag.Get("local") != ""
		all = append(all, v)
	}
	return all
}

func (vs *variables) names() []string {
	return lo.Map(vs.all(), func(v *variable, _ int) string { return v.name })
}

// fill gives the variables that are still unset their values from a file.
// Nothing from a file passes through the process's environment, where a
// child process could inherit it.
func (vs *variables) fill(file map[string]string) {
	// Where a setting has two names, an earlier source wins under either.
	taken := map[*variable]bool{
		&vs.Token:      vs.PAT.text != "",
		&vs.PrivateKey: vs.PrivateKeyFile.text != "",
	}
	for _, v := range vs.all() {
		if v.text == "" && !taken[v] {
			v.text = strings.TrimSpace(file[v.name])
		}
	}
}
