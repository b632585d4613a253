package llm_test

import (
	"encoding/json"
	"fmt"
	"strings"
)

// reply is a model's message, which each dialect writes as its API does.
// All report 1,000 tokens of input, 600 of them cached, and 50 of output.
type reply struct {
	text  string
	calls []call
	// reasoning adds the API's kind of reasoning, holding secretThought.
	reasoning bool
	truncated bool
	refused   bool
}

type call struct{ name, arguments string }

const (
	secretThought = "opaque-thought"
	// unknownField is on every call. Its number does not survive a float64.
	unknownField = `"x_vendor":{"nested":{"n":12345678901234567891}}`
)

type dialect struct {
	api string
	// events returns the data of a stream's events. The last two end the message.
	events func(reply) []string
	whole  func(reply) string
	// failure is an event that reports an error in mid-stream.
	failure func(kind, message string) string
	// cacheHint is in a request that asks for caching.
	cacheHint string
}

var dialects = []dialect{
	{"chat", chatEvents, chatWhole, func(kind, message string) string {
		return fmt.Sprintf(`{"error":{"code":%q,"message":%q}}`, kind, message)
	}, `"cache_control":{"type":"ephemeral"}`},
	{"responses", responsesEvents, responsesWhole, func(kind, message string) string {
		return fmt.Sprintf(`{"type":"response.failed","response":{"status":"failed","error":{"code":%q,"message":%q}}}`, kind, message)
	}, `"prompt_cache_key"`},
	{"anthropic", anthropicEvents, anthropicWhole, func(kind, message string) string {
		return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, message)
	}, `"cache_control":{"type":"ephemeral"}`},
}

// ending picks the word for how the message ended.
func (r reply) ending(plain, withCalls, truncated, refused string) string {
	switch {
	case r.refused:
		return refused
	case r.truncated:
		return truncated
	case len(r.calls) > 0:
		return withCalls
	default:
		return plain
	}
}

const chatUsage = `"usage":{"prompt_tokens":1000,"completion_tokens":50,"prompt_tokens_details":{"cached_tokens":600}}`

func (r reply) chatEnding() string { return r.ending("stop", "tool_calls", "length", "content_filter") }

func chatEvents(r reply) []string {
	var events []string
	delta := func(format string, args ...any) {
		events = append(events, `{"choices":[{"index":0,"finish_reason":null,"delta":{`+fmt.Sprintf(format, args...)+`}}]}`)
	}
	delta(`"role":"assistant","content":null`)
	if r.reasoning {
		delta(`"reasoning_content":%q`, secretThought[:4])
		delta(`"reasoning_content":%q`, secretThought[4:])
	}
	delta(`"content":%q`, r.text)
	for i, c := range r.calls {
		half := len(c.arguments) / 2
		delta(`"tool_calls":[{"index":%d,"id":"c%d","type":"function",%s,"function":{"name":%q,"arguments":%q}}]`, i, i, unknownField, c.name, c.arguments[:half])
		delta(`"tool_calls":[{"index":%d,"function":{"arguments":%q}}]`, i, c.arguments[half:])
	}
	return append(events, fmt.Sprintf(`{"choices":[{"index":0,"delta":{},"finish_reason":%q}],%s}`, r.chatEnding(), chatUsage), "[DONE]")
}

func chatWhole(r reply) string {
	var calls []string
	for i, c := range r.calls {
		calls = append(calls, fmt.Sprintf(`{"id":"c%d","type":"function",%s,"function":{"name":%q,"arguments":%q}}`, i, unknownField, c.name, c.arguments))
	}
	message := fmt.Sprintf(`"role":"assistant","content":%q,"tool_calls":[%s]`, r.text, strings.Join(calls, ","))
	if r.reasoning {
		message += fmt.Sprintf(`,"reasoning_content":%q`, secretThought)
	}
	return fmt.Sprintf(`{"choices":[{"message":{%s},"finish_reason":%q}],%s}`, message, r.chatEnding(), chatUsage)
}

func responsesItems(r reply) []string {
	var items []string
	if r.reasoning {
		items = append(items, fmt.Sprintf(`{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":%q}`, secretThought))
	}
	if r.text != "" {
		items = append(items, fmt.Sprintf(`{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":%q}]}`, r.text))
	}
	if r.refused {
		items = append(items, `{"type":"message","role":"assistant","content":[{"type":"refusal","refusal":"No."}]}`)
	}
	for i, c := range r.calls {
		items = append(items, fmt.Sprintf(`{"type":"function_call","call_id":"c%d",%s,"name":%q,"arguments":%q}`, i, unknownField, c.name, c.arguments))
	}
	return items
}

func (r reply) status() string { return r.ending("completed", "completed", "incomplete", "completed") }

func responsesEvents(r reply) []string {
	events := []string{`{"type":"response.created","response":{"status":"in_progress","error":null,"output":[],"usage":null}}`}
	for _, item := range responsesItems(r) {
		events = append(events, `{"type":"response.output_item.done","item":`+item+`}`)
	}
	return append(events, fmt.Sprintf(`{"type":"response.%s","response":%s}`, r.status(), responsesWhole(r)), "[DONE]")
}

func responsesWhole(r reply) string {
	return fmt.Sprintf(`{"status":%q,"error":null,"output":[%s],"usage":{"input_tokens":1000,"output_tokens":50,"input_tokens_details":{"cached_tokens":600}}}`,
		r.status(), strings.Join(responsesItems(r), ","))
}

func (r reply) stopReason() string { return r.ending("end_turn", "tool_use", "max_tokens", "refusal") }

func anthropicEvents(r reply) []string {
	events := []string{
		`{"type":"message_start","message":{"role":"assistant","content":[],"usage":{"input_tokens":400,"cache_read_input_tokens":600,"output_tokens":1}}}`,
		`{"type":"ping"}`,
	}
	index := 0
	block := func(start string, deltas ...string) {
		events = append(events, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{%s}}`, index, start))
		for _, delta := range deltas {
			events = append(events, fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{%s}}`, index, delta))
		}
		events = append(events, fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index))
		index++
	}
	if r.reasoning {
		block(`"type":"thinking","thinking":""`, `"type":"thinking_delta","thinking":"Hmm."`, fmt.Sprintf(`"type":"signature_delta","signature":%q`, secretThought))
	}
	block(`"type":"text","text":""`, fmt.Sprintf(`"type":"text_delta","text":%q`, r.text))
	for i, c := range r.calls {
		const piece = `"type":"input_json_delta","partial_json":%q`
		half := len(c.arguments) / 2
		block(fmt.Sprintf(`"type":"tool_use","id":"c%d",%s,"name":%q,"input":{}`, i, unknownField, c.name),
			fmt.Sprintf(piece, c.arguments[:half]), fmt.Sprintf(piece, c.arguments[half:]))
	}
	return append(events,
		fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q},"usage":{"output_tokens":50}}`, r.stopReason()), `{"type":"message_stop"}`)
}

func anthropicWhole(r reply) string {
	var blocks []string
	if r.reasoning {
		blocks = append(blocks, fmt.Sprintf(`{"type":"thinking","thinking":"Hmm.","signature":%q}`, secretThought))
	}
	blocks = append(blocks, fmt.Sprintf(`{"type":"text","text":%q}`, r.text))
	for i, c := range r.calls {
		blocks = append(blocks, fmt.Sprintf(`{"type":"tool_use","id":"c%d",%s,"name":%q,"input":%s}`, i, unknownField, c.name, c.arguments))
	}
	return fmt.Sprintf(`{"type":"message","role":"assistant","content":[%s],"stop_reason":%q,"usage":{"input_tokens":400,"cache_read_input_tokens":600,"output_tokens":50}}`,
		strings.Join(blocks, ","), r.stopReason())
}

// stream frames events as a server does, after a keep-alive comment.
func stream(events ...string) string {
	var out strings.Builder
	out.WriteString(": waiting\n\n")
	for _, data := range events {
		var event struct{ Type string }
		if json.Unmarshal([]byte(data), &event) == nil && event.Type != "" {
			out.WriteString("event: " + event.Type + "\n")
		}
		out.WriteString("data: " + data + "\n\n")
	}
	return out.String()
}
