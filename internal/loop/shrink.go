package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
)

const (
	// contextLimit, in tokens, fits the common 200,000-token window with room for
	// a reply. A model with a smaller one says so, and the limit is then lowered.
	contextLimit  = 160_000
	smallestLimit = 8000
	// largestHandover bounds, in bytes, what a fresh conversation holds beside the task.
	largestHandover = 96 << 10
	// That part, or the task, is not cut below these sizes.
	smallestHandover = 512
	smallestTask     = 16 << 10
)

const summaryInstructions = `You are handing over a coding task to yourself, and will remember nothing else of the work so far.
The task and the current diff will be shown again, so do not repeat them. From the log below, write down briefly:
what you have learned about the code, with paths and names; what you tried, and what came of it; any feedback
that is still to be acted on; and what remains to do. Reply with these notes alone.`

func (c *conversation) tokensNow() int64 {
	if c.measured == 0 {
		return tokensIn(len(c.opening.System) + size(c.messages...))
	}
	return c.tokens + tokensIn(size(c.messages[c.measured:]...))
}

// nearlyFull reports that the limit is reached and that a fresh conversation would be much smaller.
func (c *conversation) nearlyFull() bool {
	added := c.messages[1+len(c.opening.Carried):]
	return c.tokensNow() >= c.opening.Limit && tokensIn(size(added...)) >= c.opening.Limit/4
}

// summarise replaces a full conversation with one that starts from the model's own notes.
func (s *Session) summarise(ctx context.Context) error {
	s.note("The conversation is nearly full. Going on from a summary.")
	window := int(s.opening.Limit) * bytesPerToken
	log := "# Task\n\n" + Clip(s.opening.Task, window/8) + "\n\n# Log\n\n" + s.condensedLog(s.messages[1:], window/2)
	notes, err := s.complete(ctx, llm.Request{System: summaryInstructions, Messages: []llm.Message{*userMessage(log)}}, false)
	if _, failed := errors.AsType[*llm.Error](err); failed {
		notes.Text = "" // The log itself will do.
	} else if err != nil {
		return err
	}
	next := s.nextOpening(ctx, notes.Text, min(window/4, largestHandover))
	if err := s.record(ctx, record{Opening: &next}); err != nil {
		return err
	}
	return s.withinLimits()
}

// shrink answers the nth overflow in a row with a smaller conversation. It asks
// for no summary, which might overflow too. The task is cut only as a last resort.
func (s *Session) shrink(ctx context.Context, failure *llm.Error, nth int) error {
	before := size(s.messages...)
	rest := before - len(s.opening.Task) - len(s.opening.Images)*bytesPerImage
	next := s.nextOpening(ctx, "", min(rest/2, largestHandover))
	next.Limit = max(min(next.Limit, s.tokensNow()*3/4), smallestLimit)
	shortened := "history"
	if historyIsSpent := rest == 0 || (nth > 1 && rest < len(next.Task)/8); historyIsSpent {
		next.Task, next.Images = Clip(next.Task, max(len(next.Task)/2, smallestTask)), nil
		shortened = "task and no images"
	}
	if nth > shrinksAllowed || size(next.messages()...) >= before {
		return &task.Problem{
			Reason: fmt.Sprintf("The conversation does not fit the context window of the model %s, even when shortened: %v", s.Model.ID(), failure),
			Remedy: "Choose a model with a larger context window, or give a local server a larger one.",
		}
	}
	s.note("The conversation is too long for the model. Going on with a shortened %s.", shortened)
	return s.record(ctx, record{Opening: &next})
}

// nextOpening opens a conversation with the task, all steering, and about room bytes
// of summary, diff and last exchange. Without notes, the log is the summary.
func (s *Session) nextOpening(ctx context.Context, notes string, room int) opening {
	next := opening{System: s.opening.System, Images: s.opening.Images, Limit: s.opening.Limit}
	next.Task = strings.Join(append([]string{s.opening.Task}, s.steered...), "\n\n")
	if room < smallestHandover {
		return next
	}
	earlier, last := splitLastExchange(s.messages[1:])
	if next.Carried = fitExchange(last, room*2/3); next.Carried == nil {
		earlier = s.messages[1:]
	}
	room -= size(next.Carried...)
	if s.Diff != nil {
		// The model can look at its files itself, so a diff that fails is only left out.
		if diff, err := s.Diff(ctx); err == nil {
			next.Diff = Clip(diff, room/2)
		}
	}
	room -= len(next.Diff)
	if next.Summary = Clip(notes, room); next.Summary == "" {
		next.Summary = s.condensedLog(earlier, room)
	}
	return next
}

// splitLastExchange separates the last assistant message and its results from all before them.
func splitLastExchange(messages []llm.Message) (earlier, last []llm.Message) {
	for i, m := range slices.Backward(messages) {
		if m.Role == llm.RoleAssistant && len(m.Calls) > 0 {
			return messages[:i], messages[i : i+1+len(m.Calls)]
		}
	}
	return messages, nil
}

// fitExchange fits an exchange into room by cutting its results, or returns nil: a call is never separated from its result.
func fitExchange(exchange []llm.Message, room int) []llm.Message {
	if len(exchange) == 0 {
		return nil
	}
	const smallestResult = 100
	each := (room - size(exchange[0])) / (len(exchange) - 1)
	if each < smallestResult {
		return nil
	}
	out := slices.Clone(exchange)
	out[0].Carried = true
	for i := range out[1:] {
		out[i+1].Text = Clip(out[i+1].Text, each)
	}
	return out
}

// condensedLog is a log of the messages in at most room bytes, after any earlier summary.
func (c *conversation) condensedLog(messages []llm.Message, room int) string {
	each := max(room/(len(messages)+1), 200)
	lines := []string{c.opening.Summary}
	for _, m := range messages {
		if m.Text != "" {
			lines = append(lines, fmt.Sprintf("%s: %s", m.Role, Clip(m.Text, each)))
		}
		for _, call := range m.Calls {
			lines = append(lines, fmt.Sprintf("call: %s %s", call.Name, Clip(call.Arguments, each)))
		}
	}
	return Clip(strings.TrimSpace(strings.Join(lines, "\n")), room)
}

// Clip keeps the start and the end of s, in at most limit bytes.
func Clip(s string, limit int) string {
	const gap = "\n[... cut ...]\n"
	if len(s) <= limit {
		return s
	}
	half := max(0, limit-len(gap)) / 2
	return strings.ToValidUTF8(s[:half]+gap+s[len(s)-half:], "")
}
