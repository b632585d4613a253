package loop

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"
)

const (
	// lastStepsWarned is how many steps before the cap the model is told of it.
	lastStepsWarned = 5
	ownSteps        = 30
)

func (s *Session) hasOwnSteps() bool { return s.Actor == Grader || s.Actor == Installer }

// stepsLeft is how many more model calls this actor may make.
func (s *Session) stepsLeft() int {
	if s.hasOwnSteps() {
		return ownSteps - s.steps
	}
	return s.Budget.stepsLeft()
}

func (s *Session) withinLimits() error {
	switch {
	case s.stepsLeft() > 0:
		return s.Budget.check()
	case s.hasOwnSteps():
		return fmt.Errorf("%w: it gave no %s in %d steps", ErrStuck, s.endingTool(), ownSteps)
	default:
		return s.Budget.stepLimit()
	}
}

// warnings go at the end of a step's last result, so that a request still ends with a result.
func (s *Session) warnings(fingerprint string) string {
	var out strings.Builder
	if s.staleAfter(fingerprint) >= staleStepsWarned {
		out.WriteString("\n\n[Warning: you are repeating calls that give the same results. " +
			"Try something different, or say that you cannot go on. If this continues, you will be stopped.]")
	}
	if left := s.stepsLeft(); left > 0 && left <= lastStepsWarned {
		fmt.Fprintf(&out, "\n\n[Steps left: %d. Call %s before they run out.]", left, s.endingTool())
	}
	return out.String()
}

// nudge answers a message that called nothing.
func (s *Session) nudge() string {
	if s.truncated {
		return "Your message was cut off at the output limit. Be brief, and go on with a tool call."
	}
	return fmt.Sprintf("Only tool calls have any effect here, and nobody reads other replies. "+
		"Go on with a tool call, or call %s if you are done.", s.endingTool())
}

func (s *Session) endingTool() string {
	tool, _ := lo.Find(s.Tools, func(t Tool) bool { return t.Ends })
	return cmp.Or(tool.Name, "the last tool")
}
