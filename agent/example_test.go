package agent_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/agentfix/agentfix/agent"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox"
)

// With no Settings, the model's key and GITHUB_TOKEN come from the environment.
func ExampleWorkIssue() {
	result, err := agent.WorkIssue(context.Background(), "https://github.com/OWNER/REPO/issues/7", agent.Options{
		Path:   "path/to/checkout",
		Rubric: []string{"The changelog mentions the fix."},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, result.PRURL)
}

// The mock provider needs no key and no network.
func ExampleRunWorkflow() {
	checkout, dataDir, remove := emptyProject()
	defer remove()

	settings := config.Defaults()
	settings.DataDir = dataDir
	settings.Models.Provider = "mock"
	result, err := agent.RunWorkflow(context.Background(), "add-feature", agent.Options{
		Path:     checkout,
		Prompt:   "Add a --quiet flag.",
		DryRun:   true,
		Settings: &settings,
		OnEvent: func(e task.Event) {
			if e.Kind == task.EventPhase {
				fmt.Println("phase:", e.Text)
			}
		},
	})
	if err != nil {
		fmt.Println(err)
	}
	fmt.Println("outcome:", result.Outcome)
	// Output:
	// phase: setup
	// phase: work
	// outcome: planned
}

func emptyProject() (checkout, dataDir string, remove func()) {
	dir, err := os.MkdirTemp("", "agentfix-example-")
	if err != nil {
		log.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", `git init -q checkout
		git -C checkout -c user.name=example -c user.email=example@example.test commit -q --allow-empty -m Begin`)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, out)
	}
	return filepath.Join(dir, "checkout"), filepath.Join(dir, "data"), func() { _ = sandbox.RemoveAll(dir) }
}
