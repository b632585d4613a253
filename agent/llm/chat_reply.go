package llm

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
)

// chatReply gathers a message from the chunks of a stream, or from one whole completion.
type chatReply struct {
	message object
	finish  string
	usage   chatUsage
}

type chatUsage struct {
	Prompt     int64       `json:"prompt_tokens"`
	Completion int64       `json:"completion_tokens"`
	Total      int64       `json:"total_tokens"`
	Details    cacheCounts `json:"prompt_tokens_details"`
	// CacheHits is DeepSeek's name for the cached tokens.
	CacheHits int64 `json:"prompt_cache_hit_tokens"`
	reportedCost
}

type cacheCounts struct {
	Cached  int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

// reportedCost is what OpenRouter adds to the usage.
type reportedCost struct {
	Cost *float64 `json:"cost"`
	// With the operator's own upstream key, Cost is only OpenRouter's fee.
	OwnKey      bool `json:"is_byok"`
	CostDetails struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

func (c reportedCost) addTo(resp *Response) {
	if c.Cost == nil {
		return
	}
	resp.Priced, resp.Usage.CostUSD = true, *c.Cost
	if c.OwnKey {
		resp.Usage.CostUSD += c.CostDetails.Upstream
	}
}

func (r *chatReply) add(data []byte) error {
	var chunk struct {
		Error   json.RawMessage `json:"error"`
		Usage   *chatUsage      `json:"usage"`
		Choices []struct {
			Delta   object          `json:"delta"`
			Message object          `json:"message"`
			Finish  string          `json:"finish_reason"`
			Error   json.RawMessage `json:"error"`
		} `json:"choices"`
	}
	if err := decodeReply(data, &chunk); err != nil {
		return err
	}
	if hasValue(chunk.Error) {
		return errorInReply(data)
	}
	if chunk.Usage != nil {
		r.usage = *chunk.Usage
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	if hasValue(choice.Error) {
		return errorInReply(choice.Error)
	}
	r.finish = cmp.Or(choice.Finish, r.finish)
	if choice.Delta == nil && choice.Message != nil {
		r.message, r.finish = choice.Message, cmp.Or(r.finish, "stop")
	}
	merge(r.message, choice.Delta)
	return nil
}

func (r *chatReply) response() (Response, error) {
	u := r.usage
	resp := Response{Truncated: r.finish == "length", Usage: task.Usage{
		InputTokens: u.Prompt,
		// Gemini counts its thinking in the total alone.
		OutputTokens:     max(u.Completion, u.Total-u.Prompt),
		CachedTokens:     cmp.Or(u.Details.Cached, u.CacheHits),
		CacheWriteTokens: u.Details.Written,
	}}
	u.addTo(&resp)
	switch refusal := text(r.message, "refusal"); {
	case r.finish == "", r.finish == "error", r.finish == "abort", r.finish == "insufficient_system_resource":
		return resp, errCutOff
	case r.finish == "content_filter" || refusal != "":
		return resp, declinedError(refusal)
	}

	resp.Message.Text = text(r.message, "content")
	for _, part := range objects(r.message["content"]) {
		resp.Message.Text += text(part, "text")
	}
	for _, call := range objects(r.message["tool_calls"]) {
		resp.Message.Calls = append(resp.Message.Calls, repairChatCall(call))
	}
	if len(resp.Message.Calls) == 0 {
		delete(r.message, "tool_calls")
	}
	if _, sent := r.message["content"]; !sent {
		r.message["content"] = nil
	}
	r.message["role"] = RoleAssistant
	var err error
	resp.Message.Raw, err = encode(r.message)
	return resp, err
}

// repairChatCall reads a call, and repairs it in place so that it can be sent back.
func repairChatCall(raw object) Call {
	function, ok := raw["function"].(object)
	if !ok {
		function = object{}
	}
	call := newCall(text(raw, "id"), function)
	function["arguments"] = call.replayable()
	raw["id"], raw["type"], raw["function"] = call.ID, "function", function
	delete(raw, "index")
	return call
}

// newCall makes up for servers that give no id, no arguments, or arguments as an object.
func newCall(id string, holder object) Call {
	written := text(holder, "arguments")
	if fields, ok := holder["arguments"].(object); ok {
		encoded, _ := encode(fields) // It was decoded from JSON.
		written = string(encoded)
	}
	return Call{ID: cmp.Or(id, "call_"+rand.Text()), Name: text(holder, "name"), Arguments: cmp.Or(strings.TrimSpace(written), "{}")}
}
