package loop

import (
	"fmt"
	"strings"
)

const (
	// lastStepsWarned is how many steps before the cap the model is told of it.
	lastStepsWarned = 5
	graderSteps     = 30
)

// stepsLeft is how many more model calls this actor may make.
func (r *run) stepsLeft() int {
	if r.Actor == Grader {
		return graderSteps - r.steps
	}
	return r.Budget.stepsLeft()
}

func (r *run) withinLimits() error {
	switch {
	case r.stepsLeft() > 0:
		return r.Budget.check()
	case r.Actor == Grader:
		return fmt.Errorf("%w: it gave no verdict in %d steps", ErrStuck, graderSteps)
	default:
		return r.Budget.stepLimit()
	}
}

// warnings go at the end of a step's last result, so that a request still ends with a result.
func (r *run) warnings(fingerprint string) string {
	var out strings.Builder
	if r.staleAfter(fingerprint) >= staleStepsWarned {
		out.WriteString("\n\n[Warning: you are repeating calls that give the same results. " +
			"Try something different, or say that you cannot go on. If this continues, you will be stopped.]")
	}
	if left := r.stepsLeft(); left > 0 && left <= lastStepsWarned {
		fmt.Fprintf(&out, "\n\n[Steps left: %d. Call %s before they run out.]", left, r.endingTool())
	}
	return out.String()
}

// nudge answers a message that called nothing.
func (r *run) nudge() string {
	if r.truncated {
		return "Your message was cut off at the output limit. Be brief, and go on with a tool call."
	}
	return fmt.Sprintf("Only tool calls have any effect here, and nobody reads other replies. "+
		"Go on with a tool call, or call %s if you are done.", r.endingTool())
}

func (r *run) endingTool() string {
	for _, tool := range r.Tools {
		if tool.Ends {
			return tool.Name
		}
	}
	return "the last tool"
}
