package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// The values of Model.API. Package llm has an adapter for each.
const (
	APIAnthropic = "anthropic"
	APIResponses = "responses"
	APIChat      = "chat"
	APIMock      = "mock"
)

// Models holds every provider that the operator has set up.
type Models struct {
	// Provider is the operator's choice. Empty leaves it to the repository, then to the keys.
	Provider string
	// Model overrides the model of whichever provider is chosen, as --model does.
	Model       string
	Anthropic   Provider
	OpenAI      Provider
	OpenRouter  Provider
	OpenAIAPI   string
	GraderModel string
	// Prices override the built-in ones, by model id.
	Prices Prices
}

// Provider is one provider's key, model and address. Models.Choose fills in what is empty.
type Provider struct {
	APIKey  string
	Model   string
	BaseURL string
}

// ProviderInfo is one row of the table of providers.
type ProviderInfo struct {
	// Name is the value of LLM_PROVIDER, and Title is for people.
	Name, Title string
	// KeyVariable is empty for a provider that takes no API key.
	KeyVariable string
	// KeyPrefix starts many of its keys, and none of the others'.
	KeyPrefix string

	// settings receives the values of KeyVariable, modelVariable and urlVariable.
	settings                   *Provider
	modelVariable, urlVariable string
	otherVariables             []providerVariable
	// defaults has the API, and the model and address that apply where settings has none.
	defaults Model
}

// providerVariable is a variable that only one provider reads.
type providerVariable struct {
	name   string
	target *string
	parse  parser[string]
	// local lets a checkout's own .env file set it. It must not say where a key is sent.
	local bool
}

// Providers is the table of providers, in order of preference, with m's settings. Loading,
// choosing, redaction and first-time setup all read it, so a new provider needs only a row.
func (m *Models) Providers() []ProviderInfo {
	return []ProviderInfo{{
		Name: "anthropic", Title: "Anthropic", KeyPrefix: "sk-ant-", settings: &m.Anthropic,
		KeyVariable: "ANTHROPIC_API_KEY", modelVariable: "ANTHROPIC_MODEL", urlVariable: "ANTHROPIC_BASE_URL",
		defaults: Model{API: APIAnthropic, ID: "claude-sonnet-5-5", BaseURL: "https://api.anthropic.com"},
	}, {
		Name: "openai", Title: "OpenAI", KeyPrefix: "sk-proj-", settings: &m.OpenAI,
		KeyVariable: "OPENAI_API_KEY", modelVariable: "OPENAI_MODEL", urlVariable: "OPENAI_BASE_URL",
		otherVariables: []providerVariable{{name: "OPENAI_API", target: &m.OpenAIAPI, parse: oneOf(APIResponses, APIChat)}},
		defaults:       Model{API: m.openAIAPI(), ID: "gpt-6.1-sol", BaseURL: "https://api.openai.com/v1"},
	}, {
		Name: "openrouter", Title: "OpenRouter", KeyPrefix: "sk-or-", settings: &m.OpenRouter,
		KeyVariable: "OPENROUTER_API_KEY", modelVariable: "OPENROUTER_MODEL", urlVariable: "OPENROUTER_BASE_URL",
		defaults: Model{API: APIChat, ID: "anthropic/claude-sonnet-5.5", BaseURL: "https://openrouter.ai/api/v1"},
	}, {
		Name: "mock", Title: "Mock", settings: &Provider{},
		defaults: Model{API: APIMock, ID: "mock"},
	}}
}

// openAIAPI defaults to Chat Completions at an address of the operator's, since few other servers speak Responses.
func (m *Models) openAIAPI() string {
	if m.OpenAI.BaseURL != "" {
		return cmp.Or(m.OpenAIAPI, APIChat)
	}
	return cmp.Or(m.OpenAIAPI, APIResponses)
}

// TakesKey reports whether the provider is called with an API key.
func (p ProviderInfo) TakesKey() bool { return p.KeyVariable != "" }

// HasCustomURL reports whether the operator has pointed the provider at a gateway or a local server.
func (p ProviderInfo) HasCustomURL() bool { return p.settings.BaseURL != "" }

func (p ProviderInfo) lacksKey() bool { return p.TakesKey() && p.settings.APIKey == "" }

func (p ProviderInfo) model() Model {
	model := p.defaults
	model.Provider, model.APIKey = p.Name, p.settings.APIKey
	model.ID, model.BaseURL = cmp.Or(p.settings.Model, model.ID), cmp.Or(p.settings.BaseURL, model.BaseURL)
	return model
}

func (m *Models) provider(name string) (ProviderInfo, bool) {
	return lo.Find(m.Providers(), func(p ProviderInfo) bool { return p.Name == strings.ToLower(name) })
}

func (m *Models) providerVariables() []providerVariable {
	var all []providerVariable
	for _, p := range m.Providers() {
		all = append(all,
			providerVariable{name: p.KeyVariable, target: &p.settings.APIKey, parse: headerValue, local: true},
			providerVariable{name: p.modelVariable, target: &p.settings.Model, parse: verbatim, local: true},
			providerVariable{name: p.urlVariable, target: &p.settings.BaseURL, parse: webURL})
		all = append(all, p.otherVariables...)
	}
	return slices.DeleteFunc(all, func(v providerVariable) bool { return v.name == "" })
}

// ProviderNames lists the values of LLM_PROVIDER, in order of preference.
func ProviderNames() []string {
	return lo.Map(new(Models).Providers(), func(p ProviderInfo, _ int) string { return p.Name })
}

// KeyVariables names the providers' key variables for a message, as "A, B or C".
func KeyVariables() string {
	names := lo.FilterMap(new(Models).Providers(), func(p ProviderInfo, _ int) (string, bool) { return p.KeyVariable, p.TakesKey() })
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}
