package config_test

import (
	"strings"
	"testing"

	"github.com/agentfix/agentfix/config"
)

func TestChooseProvider(t *testing.T) {
	key, local := config.Provider{APIKey: "key"}, config.Provider{APIKey: "any", BaseURL: "http://local.test"}
	for name, tc := range map[string]struct {
		models     config.Models
		repository string
		want       string
	}{
		"the one with a key":          {config.Models{OpenRouter: key}, "", "openrouter chat https://openrouter.ai/api/v1"},
		"the first with a key":        {config.Models{Anthropic: key, OpenAI: key}, "", "anthropic anthropic https://api.anthropic.com"},
		"the repository's":            {config.Models{Anthropic: key, OpenAI: key}, "openai", "openai responses https://api.openai.com/v1"},
		"not the repository's":        {config.Models{OpenAI: key}, "anthropic", "openai responses"},
		"the operator's":              {config.Models{Provider: "mock", OpenAI: key}, "openai", "mock mock"},
		"a local server":              {config.Models{OpenAI: local}, "", "openai chat http://local.test"},
		"a local server of Responses": {config.Models{OpenAI: local, OpenAIAPI: "responses"}, "", "openai responses http://local.test"},
		"no key":                      {config.Models{}, "openai", "No model has a key. Set ANTHROPIC_API_KEY"},
		"no key for the operator's":   {config.Models{Provider: "openrouter", OpenAI: key}, "", "The provider openrouter has no key. Set OPENROUTER_API_KEY"},
		"no key for a gateway":        {config.Models{Provider: "openai", OpenAI: config.Provider{BaseURL: local.BaseURL}}, "", "The provider openai has no key."},
		"unknown":                     {config.Models{Provider: "other"}, "", `The provider "other" is unknown. Use one of anthropic`},
	} {
		worker, _, err := tc.models.Choose(tc.repository)
		got := worker.Provider + " " + worker.API + " " + worker.BaseURL
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestGraderIsTheWorkingModelUnlessNamed(t *testing.T) {
	models := config.Models{Model: "flag", OpenAI: config.Provider{APIKey: "key", Model: "variable"}}
	if worker, grader, _ := models.Choose(""); worker.ID != "flag" || grader != worker {
		t.Errorf("worker %+v, grader %+v", worker, grader)
	}
	models.GraderModel = "judge"
	if worker, grader, _ := models.Choose(""); worker.ID != "flag" || grader.ID != "judge" || grader.APIKey != "key" {
		t.Errorf("worker %+v, grader %+v", worker, grader)
	}
}
