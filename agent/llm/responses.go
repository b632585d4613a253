package llm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/agentfix/agentfix/agent/task"
)

func sendResponses(ctx context.Context, x *exchange, req Request) (Response, error) {
	body, err := newResponsesRequest(x, req)
	if err != nil {
		return Response{}, err
	}
	stream, err := x.openAI().CreateResponseStream(ctx, body)
	if err != nil {
		return Response{}, err
	}
	defer stream.Close()

	var reply responsesReply
	if x.plainReply != nil {
		err = decodeReply(x.plainReply, &reply)
	} else {
		err = eachEvent(stream.RecvRaw, reply.add)
	}
	if err != nil {
		return Response{}, err
	}
	return reply.response()
}

// newResponsesRequest asks the provider to store nothing, so reasoning travels
// with the conversation, encrypted.
func newResponsesRequest(x *exchange, req Request) (openai.CreateResponseRequest, error) {
	body := openai.CreateResponseRequest{Model: x.settings.ID, Instructions: req.System, Store: new(false)}
	if !x.quirks.has(noReasoning) {
		body.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	if !x.quirks.has(noCacheHints) && len(req.Messages) > 0 {
		// The key sends a conversation's calls to the machine that has its prefix cached.
		sum := sha256.Sum256([]byte(req.Messages[0].Text))
		body.PromptCacheKey = hex.EncodeToString(sum[:16])
	}
	for _, tool := range req.Tools {
		function := openai.NewResponseFunctionTool(openai.FunctionDefinition{
			Name: tool.Name, Description: tool.Description, Parameters: tool.Schema,
		})
		// Left out, this would make every optional argument a required one.
		function.Parameters["strict"] = false
		body.Tools = append(body.Tools, function)
	}
	var input []any
	for _, m := range req.Messages {
		// Items are tied to the reasoning before them, so without it they are made anew.
		if !x.canReplay(m) || x.quirks.has(noReasoning) {
			input = append(input, newResponsesItems(m)...)
			continue
		}
		var items []json.RawMessage
		if err := decodeReply(m.Raw, &items); err != nil {
			return body, err
		}
		for _, item := range items {
			input = append(input, item)
		}
	}
	body.Input = input
	return body, nil
}

func newResponsesItems(m Message) []any {
	if m.Role == RoleTool {
		return []any{openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: m.CallID, Output: m.content()}}
	}
	var items []any
	switch {
	case len(m.Images) > 0:
		parts := []any{openai.ResponseInputText{Type: "input_text", Text: m.content()}}
		for _, image := range m.Images {
			parts = append(parts, openai.ResponseInputImage{Type: "input_image", Detail: "auto", ImageURL: dataURL(image)})
		}
		items = append(items, openai.ResponseInputMessage{Role: string(m.Role), Content: parts})
	case m.content() != "":
		items = append(items, openai.ResponseInputMessage{Role: string(m.Role), Content: m.content()})
	}
	for _, call := range m.Calls {
		items = append(items, openai.ResponseOutputItem{Type: "function_call", CallID: call.ID, Name: call.Name, Arguments: call.replayable()})
	}
	return items
}

// responsesReply is a response object. go-openai's own drops the encrypted reasoning and the cost.
type responsesReply struct {
	Status     string          `json:"status"`
	Error      json.RawMessage `json:"error"`
	Output     []object        `json:"output"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input   int64       `json:"input_tokens"`
		Output  int64       `json:"output_tokens"`
		Details cacheCounts `json:"input_tokens_details"`
		reportedCost
	} `json:"usage"`
}

func (r *responsesReply) add(data []byte) error {
	var event struct {
		Type     openai.ResponseStreamEventType `json:"type"`
		Error    json.RawMessage                `json:"error"`
		Item     object                         `json:"item"`
		Response responsesReply                 `json:"response"`
	}
	if err := decodeReply(data, &event); err != nil {
		return err
	}
	switch event.Type {
	case openai.ResponseStreamEventOutputItemDone:
		r.Output = append(r.Output, event.Item)
	case openai.ResponseStreamEventCompleted, openai.ResponseStreamEventIncomplete, openai.ResponseStreamEventFailed:
		// Some servers do not repeat the items at the end.
		if len(event.Response.Output) == 0 {
			event.Response.Output = r.Output
		}
		*r = event.Response
		r.Status = strings.TrimPrefix(string(event.Type), "response.")
	default:
		if event.Type == openai.ResponseStreamEventError || hasValue(event.Error) {
			return errorInReply(data)
		}
	}
	return nil
}

func (r *responsesReply) response() (Response, error) {
	resp := Response{Truncated: r.Status == "incomplete", Usage: task.Usage{
		InputTokens: r.Usage.Input, OutputTokens: r.Usage.Output,
		CachedTokens: r.Usage.Details.Cached, CacheWriteTokens: r.Usage.Details.Written,
	}}
	r.Usage.addTo(&resp)
	switch {
	case hasValue(r.Error):
		return resp, errorInReply(r.Error)
	case r.Status != "completed" && r.Status != "incomplete":
		return resp, errCutOff
	case r.Incomplete.Reason == "content_filter":
		return resp, declinedError("")
	}
	for _, item := range r.Output {
		switch text(item, "type") {
		case "function_call":
			call := newCall(text(item, "call_id"), item)
			item["call_id"], item["arguments"] = call.ID, call.replayable()
			resp.Message.Calls = append(resp.Message.Calls, call)
		case "message":
			for _, part := range objects(item["content"]) {
				if text(part, "type") == "refusal" {
					return resp, declinedError(text(part, "refusal"))
				}
				resp.Message.Text += text(part, "text")
			}
		}
	}
	var err error
	resp.Message.Raw, err = encode(r.Output)
	return resp, err
}
