package llm_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/config"
)

// deltas is a Chat Completions stream of these deltas, which ends with "stop" and no usage.
func deltas(pieces ...string) http.HandlerFunc {
	var events []string
	for _, piece := range pieces {
		events = append(events, `{"choices":[{"delta":{`+piece+`}}]}`)
	}
	return sends(http.StatusOK, stream(append(events, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`)...))
}

func TestCallsAreReadFromEveryKindOfStream(t *testing.T) {
	p := newProvider(t, dialects[0])
	for name, answer := range map[string]http.HandlerFunc{
		"interleaved": deltas(
			`"tool_calls":[{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\""}},{"index":1,"id":"2","function":{"name":"b"}}]`,
			`"tool_calls":[{"index":0,"id":"","function":{"name":"","arguments":":1}"}}]`),
		"no index": deltas(
			`"tool_calls":[{"id":"1","function":{"name":"a","arguments":"{\"x\""}}]`, `"tool_calls":[{"function":{"arguments":":1}"}}]`,
			`"tool_calls":[{"id":"2","function":{"name":"b","arguments":""}}]`),
		"one index for all": deltas(
			`"tool_calls":[{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\":1}"}}]`,
			`"tool_calls":[{"index":0,"id":"2","function":{"name":"b","arguments":"{}"}}]`),
		"repeated id and name": deltas(
			`"tool_calls":[{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\""}}]`,
			`"tool_calls":[{"index":0,"id":"1","function":{"name":"a","arguments":":1}"}},{"index":1,"id":"2","function":{"name":"b"}}]`),
		"no ids, and objects": deltas(`"tool_calls":[{"function":{"name":"a","arguments":{"x":1}}},{"function":{"name":"b","arguments":{}}}]`),
	} {
		resp, err := p.complete(answer)
		calls := resp.Message.Calls
		if err != nil || len(calls) != 2 {
			t.Errorf("%s: got %+v, %v", name, calls, err)
			continue
		}
		got := fmt.Sprint(calls[0].Name, calls[0].Arguments, calls[1].Name, calls[1].Arguments)
		if got != `a{"x":1}b{}` || calls[0].ID == "" || calls[0].ID == calls[1].ID {
			t.Errorf("%s: got %+v", name, calls)
		}
	}
}

func TestAnySplitOfTheArgumentsGivesTheSameCall(t *testing.T) {
	p := newProvider(t, dialects[0])
	rapid.Check(t, func(t *rapid.T) {
		want, _ := json.Marshal(map[string]string{"content": rapid.String().Draw(t, "content")})
		pieces := []string{`"tool_calls":[{"index":0,"id":"1","function":{"name":"a"}}]`}
		for rest := []rune(string(want)); len(rest) > 0; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "length")
			piece, _ := json.Marshal(string(rest[:n]))
			pieces, rest = append(pieces, `"tool_calls":[{"index":0,"function":{"arguments":`+string(piece)+`}}]`), rest[n:]
		}
		resp, err := p.complete(deltas(pieces...))
		if diff := cmp.Diff([]llm.Call{{ID: "1", Name: "a", Arguments: string(want)}}, resp.Message.Calls); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestVendorsReasoningIsJoinedAndKept(t *testing.T) {
	resp, err := newProvider(t, dialects[0]).complete(deltas(
		`"reasoning_content":"","reasoning_details":[{"type":"reasoning.text","index":0,"text":"Let ","format":"f"}]`,
		`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"me see.","signature":"s","format":"f"}]`,
		`"reasoning_details":[{"type":"reasoning.encrypted","index":0,"data":"A"},{"type":"reasoning.encrypted","index":0,"data":"B"}]`,
		`"tool_calls":[{"id":"1","function":{"name":"a"},"extra_content":{"google":{"thought_signature":"G"}}}]`))
	if err != nil {
		t.Fatal(err)
	}
	wantIn(t, []byte(resp.Message.Raw), `"reasoning_content":""`, `"extra_content":{"google":{"thought_signature":"G"}}`,
		`[{"format":"f","index":0,"signature":"s","text":"Let me see.","type":"reasoning.text"},{"data":"A",`, `{"data":"B",`)
}

func TestReportedCostAndCacheCountsAreRead(t *testing.T) {
	p := newProvider(t, dialects[0])
	for usage, want := range map[string]string{
		`"cost":0.25,"prompt_tokens_details":{"cached_tokens":6,"cache_write_tokens":3}`: "true 0.25 6 3 2",
		`"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":1}`:        "true 1.25 0 0 2",
		`"cost":0`:                      "true 0 0 0 2",
		`"prompt_cache_hit_tokens":8`:   "false 0 8 0 2",
		`"total_tokens":50,"cost":null`: "false 0 0 0 40",
	} {
		resp, err := p.complete(sends(http.StatusOK, `{"choices":[{"message":{"content":"Hi."}}],"usage":{"prompt_tokens":10,"completion_tokens":2,`+usage+`}}`))
		u := resp.Usage
		if got := fmt.Sprint(resp.Priced, u.CostUSD, u.CachedTokens, u.CacheWriteTokens, u.OutputTokens); err != nil || got != want {
			t.Errorf("%s: got %s, %v", usage, got, err)
		}
	}
}

func TestServerNotNameDecidesWhetherAModelTakesTools(t *testing.T) {
	p := newProvider(t, dialects[0])
	p.settings.ID = "gpt-6-sol"
	p.restart(config.Limits{})
	requests := p.mustPlay(fails(http.StatusBadRequest, "Function tools with reasoning_effort are not supported here."), p.says(finish))
	if strings.Contains(string(requests[0].Raw), "reasoning_effort") || requests[0].Model != "gpt-6-sol" {
		t.Errorf("the first request is %s", requests[0].Raw)
	}
	wantIn(t, requests[1].Raw, `"reasoning_effort":"none"`)
}
