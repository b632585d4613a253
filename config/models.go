package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
)

const mock = "mock"

// ProviderNames lists the values of LLM_PROVIDER, in order of preference.
func ProviderNames() []string { return []string{"anthropic", "openai", "openrouter", mock} }

// anyKey completes a remedy. A key is always asked for, so that a forgotten one shows before any work.
const anyKey = " (to any word, for a local server)"

// Choose returns the working model and the grader's. The operator's provider
// wins; then the repository's, if the operator has a key for it; then the
// first that has a key. The error is a *task.Problem.
func (m Models) Choose(repoProvider string) (worker, grader Model, err error) {
	worker, err = m.choose(strings.ToLower(repoProvider))
	if err != nil {
		return Model{}, Model{}, err
	}
	worker.ID = cmp.Or(m.Model, worker.ID)
	grader = worker
	grader.ID = cmp.Or(m.GraderModel, worker.ID)
	return worker, grader, nil
}

func (m Models) choose(repoProvider string) (Model, error) {
	if m.Provider != "" {
		return m.insistOn(strings.ToLower(m.Provider))
	}
	if model, usable := m.model(repoProvider); usable {
		return model, nil
	}
	for _, name := range ProviderNames() {
		if model, _ := m.model(name); model.APIKey != "" {
			return model, nil
		}
	}
	return Model{}, &task.Problem{
		Reason: "No model has a key.",
		Remedy: "Set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY" + anyKey + ".",
	}
}

func (m Models) insistOn(provider string) (Model, error) {
	if !slices.Contains(ProviderNames(), provider) {
		return Model{}, &task.Problem{
			Reason: fmt.Sprintf("The provider %q is unknown.", provider),
			Remedy: "Use one of " + strings.Join(ProviderNames(), ", ") + ".",
		}
	}
	model, usable := m.model(provider)
	if !usable {
		return Model{}, &task.Problem{
			Reason: "The provider " + provider + " has no key.",
			Remedy: "Set " + strings.ToUpper(provider) + "_API_KEY" + anyKey + ", or choose another provider.",
		}
	}
	return model, nil
}

// model fills in a provider's defaults, and reports whether it can be called.
func (m Models) model(provider string) (Model, bool) {
	complete := func(p Provider, api, id, baseURL string) Model {
		return Model{Provider: provider, API: api, ID: cmp.Or(p.Model, id), APIKey: p.APIKey, BaseURL: cmp.Or(p.BaseURL, baseURL)}
	}
	switch provider {
	case "anthropic":
		return complete(m.Anthropic, "anthropic", "claude-sonnet-5-5", "https://api.anthropic.com"), m.Anthropic.APIKey != ""
	case "openai":
		api := "responses"
		if m.OpenAI.BaseURL != "" {
			api = "chat" // which other servers speak
		}
		return complete(m.OpenAI, cmp.Or(m.OpenAIAPI, api), "gpt-6.1-sol", "https://api.openai.com/v1"), m.OpenAI.APIKey != ""
	case "openrouter":
		return complete(m.OpenRouter, "chat", "anthropic/claude-sonnet-5.5", "https://openrouter.ai/api/v1"), m.OpenRouter.APIKey != ""
	case mock:
		return complete(Provider{}, mock, mock, ""), true
	default:
		return Model{}, false
	}
}
