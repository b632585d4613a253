package config_test

import (
	"slices"
	"testing"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/config"
)

func TestEveryProvidersKeyIsSavedLoadedRedactedAndUsable(t *testing.T) {
	const key = "made-up-key"
	for _, p := range new(config.Models).Providers() {
		t.Run(p.Name, func(t *testing.T) {
			dir := environment(t, "LLM_PROVIDER="+p.Name)
			if err := (config.Saved{Provider: p.Name, Key: key}).Save(dir); err != nil {
				t.Fatal(err)
			}
			settings := load(t, config.LoadOptions{AgentOnly: true})
			model, _, err := settings.Models.Choose("")
			if err != nil || model.Provider != p.Name {
				t.Fatalf("chose %+v: %v", model, err)
			}
			if used, redacted := model.APIKey == key, slices.Contains(settings.Secrets(), key); used != p.TakesKey() || redacted != used {
				t.Errorf("the key is used: %t, and redacted: %t", used, redacted)
			}
			if _, err := llm.New(model); err != nil {
				t.Error(err)
			}
		})
	}
}
