// Package llm is how agentfix talks to a language model: one small interface,
// and adapters for Chat Completions, OpenAI Responses and Anthropic Messages.
//
// The adapters stream, send each provider's own messages back whole, never take
// an error or a broken stream for an answer, keep the API key out of errors,
// and take their settings only from the config.Model that they are given.
package llm

import (
	"context"
	"encoding/json"

	"github.com/agentfix/agentfix/agent/task"
)

// Model continues a conversation. Implement it to use a model of your own.
type Model interface {
	// ID names the model, and is the key to its price.
	ID() string
	// Complete returns the next message, and gives up at once when ctx ends.
	// Return an *Error to have the call retried or the conversation shrunk;
	// any other error ends the turn.
	Complete(ctx context.Context, req Request) (Response, error)
}

// Request is a whole conversation so far. A Model must not change it.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
}

// Tool describes a function that the model may call.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage
}

// Role says who wrote a Message.
type Role string

// The roles. Each call of an assistant message is followed by one tool message, in order.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of a conversation. It survives a round trip through JSON.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`
	// Images belong to user messages.
	Images []task.Image `json:"images,omitempty"`
	// Calls belong to assistant messages.
	Calls []Call `json:"calls,omitempty"`
	// CallID is the call that a tool message answers.
	CallID string `json:"call_id,omitempty"`

	// Raw is an assistant message in its provider's own form, reasoning and
	// signatures included. It is optional, and only the Model that made it reads it.
	Raw json.RawMessage `json:"raw,omitempty"`
	// Origin lets a Model recognise the Raw values that it made.
	Origin string `json:"origin,omitempty"`
	// Carried marks a message brought over from a conversation that grew too long.
	Carried bool `json:"carried,omitempty"`
}

// Call is the model's request to run a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is what the model wrote. It should be a JSON object, but may not be.
	Arguments string `json:"arguments"`
}

// Valid reports whether the arguments are one whole JSON object.
func (c Call) Valid() bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal([]byte(c.Arguments), &fields) == nil && fields != nil
}

// replayable returns arguments that a provider will accept in a history.
func (c Call) replayable() string {
	if c.Valid() {
		return c.Arguments
	}
	return "{}"
}

// Response is the model's next message and what it took to make.
type Response struct {
	Message Message
	// Truncated means that the output limit cut the message short. Its calls are not run.
	Truncated bool
	// Usage holds the token counts. When it has none, they are estimated.
	Usage task.Usage
	// Priced means that Usage.CostUSD is the provider's own figure, even if that is zero.
	Priced bool
}
