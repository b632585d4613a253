package llm_test

import (
	"encoding/json"
	"testing"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/config"
)

func TestMockSaysWhatItIsAndClaimsNothing(t *testing.T) {
	model, err := llm.New(config.Model{Provider: "mock", API: "mock"})
	if err != nil {
		t.Fatal(err)
	}
	ask := func(tool, prompt string) (llm.Response, error) {
		return model.Complete(t.Context(), llm.Request{
			Messages: []llm.Message{{Role: llm.RoleUser, Text: prompt}},
			Tools:    []llm.Tool{{Name: tool, Schema: json.RawMessage(`{"properties":{"outcome":{"enum":["changed","planned"]}}}`)}},
		})
	}
	for prompt, outcome := range map[string]string{theTask: "gave_up", theTask + llm.PlanRequest: "planned"} {
		resp, err := ask("finish", prompt)
		if err != nil {
			t.Fatal(err)
		}
		wantIn(t, resp.Message.Calls[0].Arguments, `"outcome":"`+outcome+`"`, "mock model")
	}
	_, err = ask("verdict", theTask)
	_ = wantError[*llm.Error](t, err, "cannot grade")
}
