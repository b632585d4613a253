package run

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
)

// Asks is what people have asked for in some requests, all taken together. A later option overrides an earlier one.
type Asks struct {
	// Requests are those whose intent is Ask.
	Requests        []Request
	Instructions    string
	Base, Workflow  string
	PlanOnly, Merge bool
	Rubric          []string
	MaxIterations   int
	// Commanded is set when one of them is a command or the label, and not just the answer to a question.
	Commanded bool
}

// AsksIn combines the requests that ask for work.
func AsksIn(requests ...Request) (a Asks) {
	var texts []string
	for _, r := range requests {
		if r.Intent != Ask {
			continue
		}
		a.Requests = append(a.Requests, r)
		if text := r.Instructions(); text != "" {
			texts = append(texts, text)
		}
		a.Commanded = a.Commanded || r.Command != nil || r.Trigger != Comment
		a.Rubric, a.MaxIterations = append(a.Rubric, r.Rubric...), cmp.Or(r.MaxIterations, a.MaxIterations)
		if c := r.Command; c != nil {
			a.Base, a.Workflow = cmp.Or(c.Base, a.Base), cmp.Or(c.Workflow, a.Workflow)
			a.PlanOnly, a.Merge = a.PlanOnly || c.Plan, a.Merge || c.Merge
		}
	}
	a.Instructions = strings.Join(texts, "\n\n")
	return a
}

// Any reports whether a person has asked at all.
func (a Asks) Any() bool { return len(a.Requests) > 0 }

// IsBare reports whether they asked with no words and no option, as the label does.
func (a Asks) IsBare() bool {
	hasOption := a.Base != "" || a.Workflow != "" || a.PlanOnly || a.Merge || len(a.Rubric) > 0
	return a.Any() && a.Instructions == "" && !hasOption
}

// Steering returns the requests whose words can be handed to a model at work.
// A merge cannot begin in the middle of a turn, so a request for one is left to the next.
func Steering(requests []Request, merging bool) (steering []Request) {
	for _, r := range requests {
		if r.Intent == Stop {
			break
		}
		needsNewTurn := r.Command != nil && r.Command.Merge && !merging
		if r.Intent == Ask && r.Instructions() != "" && !needsNewTurn {
			steering = append(steering, r)
		}
	}
	return steering
}

// Interrupts reports whether new requests stop a task, or ask for what steering cannot give:
// a plan, another workflow, or another base. Base is empty once it can no longer change.
func Interrupts(requests []Request, current task.Task, base string) bool {
	a := AsksIn(requests...)
	newPlan := a.PlanOnly && !current.PlanOnly
	newBase := a.Base != "" && base != "" && a.Base != base
	newWorkflow := a.Workflow != "" && a.Workflow != current.Workflow
	return newPlan || newBase || newWorkflow || slices.ContainsFunc(requests, func(r Request) bool { return r.Intent == Stop })
}

// StoppedWakes returns the wakes that came before a person last stopped the run.
// Closing its pull request is no such stop, since people close and reopen one to run CI again.
func StoppedWakes(all []Request) []Request {
	for i, r := range slices.Backward(all) {
		closedPull := r.Trigger == Closed && r.OnPull
		if r.Intent == Stop && !r.IsAboutInstallation() && !closedPull {
			return where(all[:i], func(r Request) bool { return r.Intent == Wake })
		}
	}
	return nil
}

func where(requests []Request, keep func(Request) bool) []Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r Request) bool { return !keep(r) })
}
