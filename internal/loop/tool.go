package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
)

// Tool is something that the model can call.
type Tool struct {
	llm.Tool
	// Run gets a whole JSON object. A mistake of the model's belongs in the
	// Reply; an error ends the loop.
	Run func(ctx context.Context, args json.RawMessage) (Reply, error)
	// Repeatable, if set, reports that running the call twice does no more than
	// running it once. Any other call that a restart interrupts is not run again.
	Repeatable func(args json.RawMessage) bool
	// Ends marks a tool that may say Done. It is not run while steering is
	// unread, the turn's deadline does not interrupt it, it is run again after a
	// restart, and it must bound its own repeats.
	Ends bool
}

const cutShortReply = "[This call was cut short by a restart of agentfix, and its output is lost. It was not run again. " +
	"It may have done all, some or none of its work, so look at the files before you repeat it. Background processes may be gone.]"

// Reply is a tool's result.
type Reply struct {
	Text string
	// Done ends the loop.
	Done bool
	// Pause, from a tool that Ends, leaves the result to Session.Answer.
	Pause bool
}

// Decode reads a call's arguments, and returns what to tell the model if they do not fit.
func Decode(args json.RawMessage, into any) (complaint string) {
	err := json.Unmarshal(args, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("Error: %q cannot be a JSON %s. Follow the tool's schema.", wrong.Field, wrong.Value)
	}
	if err != nil {
		return "Error: the arguments could not be read: " + err.Error()
	}
	return ""
}

// Refuse tells the model why its call was not carried out.
func Refuse(format string, args ...any) Reply {
	return Reply{Text: "Error: " + fmt.Sprintf(format, args...)}
}

// answerCalls runs the calls that have no result yet, until one ends or pauses the loop.
func (s *Session) answerCalls(ctx context.Context) (done bool, err error) {
	for len(s.pending) > 0 {
		call := s.pending[0]
		s.Emit.Emit(task.Event{Kind: task.EventTool, Actor: s.Actor, Tool: call.Name, Text: subject(call)})
		reply, ending, err := s.call(ctx, call)
		if err != nil || reply.Pause {
			return reply.Pause, err
		}
		if err := s.answer(ctx, reply, ending); err != nil || reply.Done {
			return reply.Done, err
		}
	}
	return false, nil
}

// answer gives the first pending call its result. One that ends the loop is not
// stored, so that the call runs again if the process dies before its caller is through.
func (s *Session) answer(ctx context.Context, reply Reply, ending bool) error {
	call := s.pending[0]
	if !reply.Done {
		var rec record
		if !ending {
			rec.Fingerprint = fingerprint(call, reply.Text)
		}
		if len(s.pending) == 1 {
			reply.Text += s.warnings(rec.Fingerprint)
		}
		rec.Message = &llm.Message{Role: llm.RoleTool, CallID: call.ID, Text: reply.Text}
		if err := s.record(ctx, rec); err != nil {
			return err
		}
	}
	s.Emit.Emit(task.Event{Kind: task.EventOutput, Actor: s.Actor, Tool: call.Name, Text: reply.Text})
	return nil
}

// call runs one call, or says why not. ending reports that it reached a tool that Ends.
func (s *Session) call(ctx context.Context, call llm.Call) (reply Reply, ending bool, err error) {
	interrupted := s.interrupted
	s.interrupted = false
	tool, known := lo.Find(s.Tools, func(t Tool) bool { return t.Name == call.Name })
	switch {
	case s.truncated:
		return Refuse("your message was cut off at the output limit, so this call was not run. " +
			"Send less at a time: make a smaller edit, or write a large file in parts."), false, nil
	case !known:
		return Refuse("there is no tool named %q. The tools are: %s.", call.Name, s.toolNames()), false, nil
	case !call.Valid():
		return Refuse("the arguments were not one complete JSON object, so this call was not run. Send it again."), false, nil
	}
	args := json.RawMessage(call.Arguments)
	if !tool.Ends {
		if interrupted && (tool.Repeatable == nil || !tool.Repeatable(args)) {
			s.cutShort = true
			s.note("A restart cut a call to %s short. It is not run again, and the model is told.", call.Name)
			return Reply{Text: cutShortReply}, false, nil
		}
		err = s.Budget.timed(ctx, func(ctx context.Context) (err error) {
			reply, err = tool.Run(ctx, args)
			return err
		})
		return reply, false, err
	}
	// With nothing left to spend, steering is better left unread for a later turn.
	if s.withinLimits() == nil {
		if s.cutShort {
			return Reply{Text: "Not run: an earlier call was cut short. Check on that, then call " + call.Name + " again."}, true, nil
		}
		unread, err := s.steering(ctx)
		if err != nil {
			return Reply{}, true, err
		}
		if len(unread) > 0 {
			return Reply{Text: "Not run: new instructions have arrived, and follow. Act on them, then call " + call.Name + " again."}, true, nil
		}
	}
	reply, err = tool.Run(ctx, args)
	return reply, true, err
}

func (s *Session) toolNames() string {
	return strings.Join(lo.Map(s.Tools, func(tool Tool, _ int) string { return tool.Name }), ", ")
}

// subject is the command, path or outcome that a call is about.
func subject(call llm.Call) string {
	var args struct{ Command, Path, Outcome string }
	_ = json.Unmarshal([]byte(call.Arguments), &args) // Broken arguments have no subject.
	return args.Command + args.Path + args.Outcome
}
