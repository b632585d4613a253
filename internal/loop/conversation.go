package loop

import (
	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
)

// opening starts a conversation: the first one, or one that replaces a full one.
type opening struct {
	System string       `json:"system"`
	Task   string       `json:"task"`
	Images []task.Image `json:"images,omitempty"`
	// Summary and Diff say how far the work has come.
	Summary string `json:"summary,omitempty"`
	Diff    string `json:"diff,omitempty"`
	// Carried is the last exchange of the conversation before.
	Carried []llm.Message `json:"carried,omitempty"`
	// Limit is the size in tokens at which this conversation counts as full.
	Limit int64 `json:"limit"`
}

func (o opening) messages() []llm.Message {
	first := llm.Message{Role: llm.RoleUser, Text: o.Task, Images: o.Images}
	if o.Summary != "" {
		first.Text += "\n\n# Your work so far\n\nThe conversation grew too long and was restarted. Your files are intact.\n\n" + o.Summary
	}
	if o.Diff != "" {
		first.Text += "\n\n# Your change so far\n\n" + o.Diff
	}
	return append([]llm.Message{first}, o.Carried...)
}

// conversation is the state that records build.
type conversation struct {
	opening  opening
	messages []llm.Message
	// tokens is the size of the first measured messages, as the provider counted it.
	tokens   int64
	measured int

	// pending are the last message's unanswered calls. Results match them by
	// position, because some servers give every call the same id.
	pending   []llm.Call
	truncated bool

	steeringSeen int
	// steered holds the steering messages since the opening.
	steered []string
	stallDetector
}

func (c *conversation) apply(rec record) {
	if rec.Opening != nil {
		*c = conversation{opening: *rec.Opening, messages: rec.Opening.messages(), steeringSeen: c.steeringSeen, stallDetector: c.stallDetector}
	}
	if rec.Message == nil {
		return
	}
	m := *rec.Message
	c.messages = append(c.messages, m)
	switch m.Role {
	case llm.RoleAssistant:
		c.pending, c.truncated = m.Calls, rec.Truncated
		c.tokens, c.measured = rec.Charge.Usage.Tokens(), len(c.messages)
		c.startStep(len(m.Calls) > 0)
	case llm.RoleTool:
		c.pending = c.pending[1:]
		c.addResult(rec.Fingerprint, len(c.pending) == 0)
	case llm.RoleUser:
		if rec.Steering > 0 {
			c.steeringSeen += rec.Steering
			c.steered = append(c.steered, m.Text)
		}
	}
}

func (c *conversation) last() llm.Message { return c.messages[len(c.messages)-1] }

// Sizes are estimated where a provider reports none. Code takes three to four bytes a token.
const (
	bytesPerToken = 3
	bytesPerImage = 1600 * bytesPerToken
)

// size is about how many bytes of text the messages amount to.
func size(messages ...llm.Message) int {
	total := 0
	for _, m := range messages {
		n := len(m.Text) + len(m.Images)*bytesPerImage
		for _, call := range m.Calls {
			n += len(call.Name) + len(call.Arguments)
		}
		total += max(n, len(m.Raw))
	}
	return total
}

func tokensIn(bytes int) int64 { return int64((bytes + bytesPerToken - 1) / bytesPerToken) }
