// Package config reads the operator's settings and a repository's policy.
//
// A value that cannot be understood is an error that says where it stands and
// what would work; it is never replaced by a guess. A name that is not known
// is a warning. No error quotes a secret, and nothing read from a file enters
// the process's environment.
package config

import "time"

// Settings are the operator's choices.
type Settings struct {
	GitHub  GitHub
	Models  Models
	Limits  Limits
	Sandbox Sandbox
	Server  Server
	// DataDir holds the database, mirrors, caches and saved patches.
	DataDir string
	// SecretFiles are the files that were named as holding settings or the App's key.
	SecretFiles []string
	// Warnings name what was passed over while loading.
	Warnings []string
}

// GitHub says where GitHub is and how to sign in to it.
type GitHub struct {
	AppID int64
	// PrivateKey is the App's key as PEM.
	PrivateKey    string
	WebhookSecret string
	// ClientID and ClientSecret let people sign in to the dashboard with GitHub.
	ClientID     string
	ClientSecret string
	ServerURL    string
	APIURL       string
	GraphQLURL   string
	// Token is for the command line and the library only.
	Token string
}

// Prices are keyed by model id.
type Prices map[string]Price

// Price is in US dollars per million tokens.
type Price struct {
	Input      float64
	Output     float64
	CacheRead  float64
	CacheWrite float64
}

// Limits bound what a turn, and an installation's day, may spend.
type Limits struct {
	MaxIterations int
	MaxSteps      int
	TurnTimeout   time.Duration
	MaxTurnCost   float64
	MaxDailyCost  float64
	MaxTurnTokens int64
}

// Sandbox says how commands are confined.
type Sandbox struct {
	// Engine is "auto", "bubblewrap" or "docker".
	Engine string
	Image  string
	// Mounts are extra read-only paths.
	Mounts []string
	// Env names the variables to pass in.
	Env []string
	// AllowHosts are host[:port] globs, which may be private or loopback.
	AllowHosts []string
	// RegistryCredentials are added by the egress proxy and never enter a sandbox.
	RegistryCredentials []RegistryCredential
	// PrivateDependencies are owner/name globs for the repositories that private ones may have as submodules and git dependencies.
	PrivateDependencies []string
	MaxMemory           int64
	MaxProcesses        int
	MaxDisk             int64
	// MaxCacheSize caps mirrors and caches together, in bytes.
	MaxCacheSize int64
}

// RegistryCredential is the Authorization header for one private registry.
type RegistryCredential struct {
	Host          string
	Authorization string
}

// Server holds what only "agentfix serve" reads.
type Server struct {
	Listen        string
	PublicURL     string
	DatabaseURL   string
	Workers       int
	AllowedOwners []string
	FeedbackQuiet time.Duration
	APIToken      string
	LogLevel      string
	// ForceDraft and PullLabels apply to every pull request, whatever its repository says.
	ForceDraft bool
	PullLabels []string
	// Role is "all", "web" or "worker".
	Role string
	// Retention is how long transcripts and patch files are kept.
	Retention time.Duration
}
