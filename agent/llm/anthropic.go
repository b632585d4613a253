package llm

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/agentfix/agentfix/agent/task"
)

// The API needs an output limit, which thinking counts against. Older models refuse the larger.
const (
	anthropicOutputTokens      = 32_000
	anthropicSmallOutputTokens = 4096
)

func sendAnthropic(ctx context.Context, x *exchange, req Request) (Response, error) {
	params, err := newAnthropicRequest(x, req)
	if err != nil {
		return Response{}, err
	}
	// A bare service, unlike a client, reads no key, URL or header from the environment.
	service := anthropic.NewMessageService(
		option.WithBaseURL(strings.TrimSuffix(strings.TrimRight(x.settings.BaseURL, "/"), "/v1")),
		option.WithAPIKey(x.settings.APIKey),
		option.WithHTTPClient(x),
		option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(),
	)
	stream := service.NewStreaming(ctx, params)
	defer stream.Close()

	reply := anthropicReply{written: map[int64][]byte{}}
	if x.plainReply != nil {
		err = reply.readWhole(x.plainReply)
	} else {
		err = reply.readStream(stream)
	}
	if err != nil {
		return Response{}, err
	}
	return reply.response()
}

func newAnthropicRequest(x *exchange, req Request) (anthropic.MessageNewParams, error) {
	params := anthropic.MessageNewParams{Model: x.settings.ID, MaxTokens: anthropicOutputTokens}
	if x.quirks.has(smallOutput) {
		params.MaxTokens = anthropicSmallOutputTokens
	}
	// The request's mark follows the end of the conversation. The system prompt's
	// lets other conversations share it and the tools.
	if !x.quirks.has(noCacheHints) {
		params.CacheControl = anthropic.NewCacheControlEphemeralParam()
	}
	if req.System != "" {
		params.System = []anthropic.TextBlockParam{{Text: req.System, CacheControl: params.CacheControl}}
	}
	for _, tool := range req.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: param.NewOpt(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Schema),
		}})
	}

	// The results of one message's calls, and any steering after them, make one user message.
	var user []anthropic.ContentBlockParamUnion
	for i, m := range req.Messages {
		blocks, err := anthropicBlocks(x, m)
		if err != nil {
			return params, err
		}
		if m.Role == RoleAssistant {
			params.Messages = append(params.Messages, anthropic.NewAssistantMessage(blocks...))
			continue
		}
		user = append(user, blocks...)
		if i+1 == len(req.Messages) || req.Messages[i+1].Role == RoleAssistant {
			params.Messages, user = append(params.Messages, anthropic.NewUserMessage(user...)), nil
		}
	}
	return params, nil
}

func anthropicBlocks(x *exchange, m Message) ([]anthropic.ContentBlockParamUnion, error) {
	var blocks []anthropic.ContentBlockParamUnion
	// Thinking is signed over the conversation before it, so a carried message goes without.
	if x.canReplay(m) && !m.Carried && !x.quirks.has(noReasoning) {
		var raw []json.RawMessage
		err := decodeReply(m.Raw, &raw)
		for _, block := range raw {
			blocks = append(blocks, param.Override[anthropic.ContentBlockParamUnion](block))
		}
		return blocks, err
	}
	if m.Role == RoleTool {
		return append(blocks, anthropic.NewToolResultBlock(m.CallID, m.content(), false)), nil
	}
	for _, image := range m.Images {
		blocks = append(blocks, anthropic.NewImageBlockBase64(image.MediaType, base64.StdEncoding.EncodeToString(image.Data)))
	}
	if strings.TrimSpace(m.content()) != "" {
		blocks = append(blocks, anthropic.NewTextBlock(m.content()))
	}
	for _, call := range m.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(call.ID, json.RawMessage(call.replayable()), call.Name))
	}
	return blocks, nil
}

type anthropicReply struct {
	message anthropic.Message
	// written holds each call's arguments as they came, because the SDK turns broken ones into {}.
	written map[int64][]byte
}

func (r *anthropicReply) readWhole(body []byte) error {
	if err := decodeReply(body, &r.message); err != nil {
		return err
	}
	if r.message.StopReason == "" {
		return errorInReply(body)
	}
	return nil
}

func (r *anthropicReply) readStream(stream *ssestream.Stream[anthropic.MessageStreamEventUnion]) error {
	ended := false
	for event := range stream.All() {
		if event.Delta.PartialJSON != "" {
			r.written[event.Index] = append(r.written[event.Index], event.Delta.PartialJSON...)
		}
		if err := r.message.Accumulate(event); err != nil {
			return err
		}
		ended = ended || event.Type == "message_stop"
	}
	if ended && r.message.StopReason != "" {
		return nil
	}
	return cmp.Or(stream.Err(), errCutOff)
}

func (r *anthropicReply) response() (Response, error) {
	u, stop := r.message.Usage, r.message.StopReason
	resp := Response{Truncated: stop == anthropic.StopReasonMaxTokens, Usage: task.Usage{
		InputTokens:  u.InputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens,
		OutputTokens: u.OutputTokens, CachedTokens: u.CacheReadInputTokens, CacheWriteTokens: u.CacheCreationInputTokens,
	}}
	if stop == anthropic.StopReasonRefusal {
		return resp, declinedError("")
	}
	if stop == anthropic.StopReasonModelContextWindowExceeded {
		return resp, &Error{Action: Shrink, Message: "the reply ran into the end of the context window"}
	}

	var blocks []object
	for i, block := range r.message.Content {
		var raw object
		if err := decodeReply([]byte(block.RawJSON()), &raw); err != nil {
			return resp, err
		}
		switch block.Type {
		case "text":
			if strings.TrimSpace(block.Text) == "" {
				continue // The API writes these, but refuses them.
			}
			resp.Message.Text += block.Text
		case "tool_use":
			arguments := cmp.Or(string(r.written[int64(i)]), string(block.Input))
			call := newCall(block.ID, object{"name": block.Name, "arguments": arguments})
			raw["id"], raw["input"] = call.ID, json.RawMessage(call.replayable())
			resp.Message.Calls = append(resp.Message.Calls, call)
		}
		blocks = append(blocks, raw)
	}
	var err error
	resp.Message.Raw, err = encode(blocks)
	return resp, err
}
