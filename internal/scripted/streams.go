package scripted

import (
	"fmt"
	"io"
)

// send writes one server-sent event. A client that has gone needs no answer.
func send(w io.Writer, event object) {
	if name, ok := event["type"]; ok {
		_, _ = fmt.Fprintf(w, "event: %s\n", name)
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\n", mustJSON(event))
}

// halves splits s, so that clients must join pieces as they do with a real provider.
func halves(s string) []string {
	runes := []rune(s)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func streamChat(w io.Writer, a answer) {
	delta := func(delta object) { send(w, object{"choices": []object{{"index": 0, "delta": delta}}}) }
	delta(object{"role": "assistant", "content": a.text})
	finish := "stop"
	for i, call := range a.calls {
		finish = "tool_calls"
		delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name}}}})
		for _, piece := range halves(call.Arguments) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	send(w, object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}})
	send(w, object{"choices": []object{}, "usage": object{"prompt_tokens": a.inputTokens, "completion_tokens": a.outputTokens}})
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}

// wholeChat answers a client that asks for no stream.
func wholeChat(w io.Writer, a answer) {
	message, finish := object{"role": "assistant", "content": a.text}, "stop"
	var calls []object
	for _, call := range a.calls {
		calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
		message["tool_calls"], finish = calls, "tool_calls"
	}
	_, _ = w.Write(mustJSON(object{
		"choices": []object{{"index": 0, "message": message, "finish_reason": finish}},
		"usage":   object{"prompt_tokens": a.inputTokens, "completion_tokens": a.outputTokens},
	}))
}

func streamResponses(w io.Writer, a answer) {
	output := []object{}
	if a.text != "" {
		output = append(output, object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": a.text}}})
	}
	for _, call := range a.calls {
		output = append(output, object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	send(w, object{"type": "response.created", "response": object{"status": "in_progress"}})
	for i, item := range output {
		send(w, object{"type": "response.output_item.done", "output_index": i, "item": item})
	}
	usage := object{"input_tokens": a.inputTokens, "output_tokens": a.outputTokens, "total_tokens": a.inputTokens + a.outputTokens}
	send(w, object{"type": "response.completed", "response": object{"id": "scripted", "status": "completed", "output": output, "usage": usage}})
}

func streamAnthropic(w io.Writer, a answer) {
	send(w, object{"type": "message_start", "message": object{
		"type": "message", "role": "assistant", "content": []object{}, "usage": object{"input_tokens": a.inputTokens},
	}})
	index := 0
	block := func(start object, deltaType, field, content string) {
		send(w, object{"type": "content_block_start", "index": index, "content_block": start})
		for _, piece := range halves(content) {
			send(w, object{"type": "content_block_delta", "index": index, "delta": object{"type": deltaType, field: piece}})
		}
		send(w, object{"type": "content_block_stop", "index": index})
		index++
	}
	if a.text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", a.text)
	}
	stop := "end_turn"
	for _, call := range a.calls {
		stop = "tool_use"
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Arguments)
	}
	send(w, object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": a.outputTokens}})
	send(w, object{"type": "message_stop"})
}
