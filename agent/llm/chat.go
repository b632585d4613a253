package llm

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/agentfix/agentfix/agent/task"
)

// chatRequest stands in for go-openai's, whose messages drop the fields that
// providers want back and which refuses some models by name. It sets no output
// limit and no sampling, since servers disagree about those.
type chatRequest struct {
	Model           string                `json:"model"`
	Stream          bool                  `json:"stream"`
	StreamOptions   *openai.StreamOptions `json:"stream_options,omitempty"`
	ReasoningEffort string                `json:"reasoning_effort,omitempty"`
	CacheControl    json.RawMessage       `json:"cache_control,omitempty"`
	Tools           []openai.Tool         `json:"tools,omitempty"`
	// Messages holds chatMessage values and the provider's own messages.
	Messages []any `json:"messages"`
}

type chatMessage struct {
	Role string `json:"role"`
	// Content is a string or a list of parts, and is sent even when empty.
	Content    any               `json:"content"`
	ToolCalls  []openai.ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string            `json:"tool_call_id,omitempty"`
}

func sendChat(ctx context.Context, x *exchange, req Request) (Response, error) {
	body, err := newChatRequest(x, req)
	if err != nil {
		return Response{}, err
	}
	if x.body, err = encode(body); err != nil {
		return Response{}, &Error{Message: err.Error()}
	}
	stream, err := x.openAI().CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{})
	if err != nil {
		return Response{}, err
	}
	defer stream.Close()

	reply := chatReply{message: object{}}
	if x.plainReply != nil {
		err = reply.add(x.plainReply)
	} else {
		err = eachEvent(stream.RecvRaw, reply.add)
	}
	if err != nil {
		return Response{}, err
	}
	return reply.response()
}

func newChatRequest(x *exchange, req Request) (chatRequest, error) {
	body := chatRequest{Model: x.settings.ID, Stream: true}
	if !x.quirks.has(noStreamOptions) {
		body.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if x.quirks.has(noEffort) {
		body.ReasoningEffort = openai.ReasoningEffortNone
	}
	// Claude caches only when asked to. The other models do it unasked.
	if strings.Contains(x.settings.ID, "claude") && !x.quirks.has(noCacheHints) {
		body.CacheControl = json.RawMessage(`{"type":"ephemeral"}`)
	}
	for _, tool := range req.Tools {
		function := openai.FunctionDefinition{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema}
		body.Tools = append(body.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &function})
	}
	if req.System != "" {
		body.Messages = append(body.Messages, chatMessage{Role: openai.ChatMessageRoleSystem, Content: req.System})
	}
	for _, m := range req.Messages {
		switch {
		case !x.canReplay(m):
			body.Messages = append(body.Messages, newChatMessage(m))
		case x.quirks.has(noReasoning):
			var fields object
			if err := decodeReply(m.Raw, &fields); err != nil {
				return body, err
			}
			delete(fields, "reasoning")
			delete(fields, "reasoning_content")
			delete(fields, "reasoning_details")
			body.Messages = append(body.Messages, fields)
		default:
			body.Messages = append(body.Messages, m.Raw)
		}
	}
	return body, nil
}

func newChatMessage(m Message) chatMessage {
	out := chatMessage{Role: string(m.Role), Content: m.content(), ToolCallID: m.CallID}
	if len(m.Images) > 0 {
		parts := []openai.ChatMessagePart{{Type: openai.ChatMessagePartTypeText, Text: m.content()}}
		for _, image := range m.Images {
			parts = append(parts, openai.ChatMessagePart{
				Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: dataURL(image)},
			})
		}
		out.Content = parts
	}
	for _, call := range m.Calls {
		out.ToolCalls = append(out.ToolCalls, openai.ToolCall{
			ID: call.ID, Type: openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: call.Name, Arguments: call.replayable()},
		})
	}
	return out
}

// content is the text to send. Servers refuse a message that holds nothing at all.
func (m Message) content() string {
	if len(m.Calls) > 0 {
		return m.Text
	}
	return cmp.Or(m.Text, "(empty)")
}

func dataURL(image task.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}
