package config

import (
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const gibibyte = 1 << 30

// Defaults returns the settings that apply when no variable is set.
func Defaults() Settings {
	return Settings{
		GitHub: GitHub{
			ServerURL:  "https://github.com",
			APIURL:     "https://api.github.com",
			GraphQLURL: "https://api.github.com/graphql",
		},
		Limits: Limits{
			MaxIterations: 3,
			MaxSteps:      150,
			TurnTimeout:   45 * time.Minute,
			MaxTurnCost:   5,
			MaxDailyCost:  50,
			MaxTurnTokens: 10_000_000,
		},
		Sandbox: Sandbox{
			Engine:       "auto",
			MaxMemory:    8 * gibibyte,
			MaxProcesses: 4096,
			MaxDisk:      20 * gibibyte,
			MaxCacheSize: 50 * gibibyte,
		},
		Server: Server{
			Listen:        "127.0.0.1:8080",
			Workers:       4,
			FeedbackQuiet: 10 * time.Second,
			LogLevel:      "info",
			Role:          "all",
			Retention:     30 * 24 * time.Hour,
		},
		DataDir: stateDir(),
	}
}

// stateDir is where the platform keeps a program's state, or empty for a user with no home.
func stateDir() string {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "agentfix")
	}
	home, err := os.UserHomeDir()
	switch {
	case err != nil:
		return ""
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "agentfix")
	default:
		return filepath.Join(home, ".local", "state", "agentfix")
	}
}
