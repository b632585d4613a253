package scripted

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// Request is what the model was sent, in the same form for every API.
type Request struct {
	// Actor is "grader" when verdict is offered, "installer" when environment is, "summary" when no tool is, and else "coder".
	Actor string
	Model string
	// Messages start with the system prompt.
	Messages []Message
	Tools    []string
	// Criteria are the ids that the verdict tool allows.
	Criteria []string
	Header   http.Header
	Raw      []byte

	streamed bool
}

// Message is one message of a request.
type Message struct {
	// Role is "system", "user", "assistant" or "tool".
	Role   string
	Text   string
	Images int
	Calls  []Call
	CallID string
}

// Text is the text of all the messages.
func (r Request) Text() string {
	return strings.Join(lo.Map(r.Messages, func(m Message, _ int) string { return m.Text }), "\n")
}

// Last is the final message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// node has the fields of any message, item or content block of the three APIs.
type node struct {
	Type       string          `json:"type"`
	Role       string          `json:"role"`
	Text       string          `json:"text"`
	Content    nodes           `json:"content"`
	Output     string          `json:"output"`
	ID         string          `json:"id"`
	Name       string          `json:"name"`
	Arguments  string          `json:"arguments"`
	Input      json.RawMessage `json:"input"`
	CallID     string          `json:"call_id"`
	ToolCallID string          `json:"tool_call_id"`
	ToolUseID  string          `json:"tool_use_id"`
	ToolCalls  []node          `json:"tool_calls"`
	Function   *node           `json:"function"`

	Parameters  *schema `json:"parameters"`
	InputSchema *schema `json:"input_schema"`
}

// nodes is a list of blocks, for which every API also takes a plain string.
type nodes []node

func (n *nodes) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]node)(n))
	}
	*n = nodes{{Type: "text"}}
	return json.Unmarshal(data, &(*n)[0].Text)
}

type schema struct {
	Properties struct {
		Criteria struct {
			Items struct {
				Properties struct{ ID struct{ Enum []string } }
			}
		}
	}
}

func readRequest(r *http.Request) (Request, error) {
	raw, err := io.ReadAll(r.Body)
	if err != nil {
		return Request{}, err
	}
	var body struct {
		Model                string
		Stream               bool
		System, Instructions nodes
		Messages, Input      []node
		Tools                []node
	}
	if err := json.Unmarshal(raw, &body); err != nil {
		return Request{}, err
	}
	req := Request{Actor: "summary", Model: body.Model, Header: r.Header, Raw: raw, streamed: body.Stream}
	if len(body.Tools) > 0 {
		req.Actor = "coder"
	}
	for _, tool := range body.Tools {
		tool := cmp.Or(tool.Function, &tool)
		req.Tools = append(req.Tools, tool.Name)
		if tool.Name == "environment" {
			req.Actor = "installer"
		}
		if tool.Name == "verdict" {
			req.Actor, req.Criteria = "grader", cmp.Or(tool.Parameters, tool.InputSchema, &schema{}).Properties.Criteria.Items.Properties.ID.Enum
		}
	}
	if system := slices.Concat(body.System, body.Instructions); len(system) > 0 {
		req.add(node{Role: "system", Content: system})
	}
	for _, n := range slices.Concat(body.Messages, body.Input) {
		req.add(n)
	}
	return req, checkHistory(req.Messages)
}

func (r *Request) add(n node) {
	switch n.Type {
	case "reasoning":
	case "function_call":
		if len(r.Messages) == 0 || r.Last().Role != "assistant" {
			r.Messages = append(r.Messages, Message{Role: "assistant"})
		}
		last := &r.Messages[len(r.Messages)-1]
		last.Calls = append(last.Calls, Call{ID: n.CallID, Name: n.Name, Arguments: n.Arguments})
	case "function_call_output":
		r.Messages = append(r.Messages, Message{Role: "tool", CallID: n.CallID, Text: n.Output})
	default:
		r.addMessage(n)
	}
}

func (r *Request) addMessage(n node) {
	m := Message{Role: n.Role, CallID: n.ToolCallID}
	for _, call := range n.ToolCalls {
		function := cmp.Or(call.Function, &call)
		m.Calls = append(m.Calls, Call{ID: call.ID, Name: function.Name, Arguments: function.Arguments})
	}
	results := 0
	for _, block := range n.Content {
		switch block.Type {
		case "tool_use":
			m.Calls = append(m.Calls, Call{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		case "tool_result":
			results++
			r.addMessage(node{Role: "tool", ToolCallID: block.ToolUseID, Content: block.Content})
		case "image", "image_url", "input_image":
			m.Images++
		default:
			m.Text += block.Text
		}
	}
	if results == 0 || results < len(n.Content) {
		r.Messages = append(r.Messages, m)
	}
}

// checkHistory applies the rules that providers enforce.
func checkHistory(messages []Message) error {
	var open []Call
	for i, m := range messages {
		switch {
		case m.Text == "" && len(m.Calls) == 0:
			return fmt.Errorf("message %d is empty", i)
		case m.Role == "tool" && (len(open) == 0 || open[0].ID != m.CallID):
			return fmt.Errorf("message %d answers no open call", i)
		case m.Role == "tool":
			open = open[1:]
		case len(open) > 0:
			return fmt.Errorf("call %s has no result", open[0].ID)
		default:
			open = m.Calls
		}
		for _, call := range m.Calls {
			if !json.Valid([]byte(call.Arguments)) {
				return fmt.Errorf("the arguments of call %s are not JSON", call.ID)
			}
		}
	}
	if len(messages) == 0 || len(open) > 0 || messages[len(messages)-1].Role == "assistant" {
		return errors.New("a request must end with a user message or with the last call's result")
	}
	return nil
}
