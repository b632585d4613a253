package loop

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/agentfix/agentfix/agent/llm"
)

const (
	// A step is stale when each of its calls was made before, with the same
	// result. A few in a row are ordinary, as when waiting for a server.
	staleStepsWarned  = 2
	staleStepsAllowed = 10
	nudgesAllowed     = 3
	// lastStepsWarned is how many steps before the cap the model is told of it.
	lastStepsWarned = 5
	graderSteps     = 30
)

// progress notices a model that is getting nowhere.
type progress struct {
	seen map[string]bool
	// novel is set once the current step has done something new.
	novel bool
	// stale and prose count the latest steps in a row that repeated, or called nothing.
	stale, prose int
}

func fingerprint(call llm.Call, result string) string {
	sum := sha256.Sum256([]byte(call.Name + "\x00" + call.Arguments + "\x00" + result))
	return hex.EncodeToString(sum[:12])
}

func (p *progress) startStep(hasCalls bool) {
	p.novel = false
	p.prose++
	if hasCalls {
		p.prose = 0
	}
}

// addResult counts a call's result. One with no fingerprint is never a repeat.
func (p *progress) addResult(fingerprint string, endsStep bool) {
	if endsStep {
		p.stale = p.staleAfter(fingerprint)
	}
	p.novel = p.novel || !p.seen[fingerprint]
	if p.seen == nil {
		p.seen = map[string]bool{}
	}
	p.seen[fingerprint] = fingerprint != ""
}

// staleAfter is the run of stale steps if the current one ends with this result.
func (p *progress) staleAfter(fingerprint string) int {
	if p.novel || !p.seen[fingerprint] {
		return 0
	}
	return p.stale + 1
}

func (p *progress) stuck() error {
	switch {
	case p.stale >= staleStepsAllowed:
		return fmt.Errorf("%w: it kept repeating calls that gave the same results", ErrStuck)
	case p.prose > nudgesAllowed:
		return fmt.Errorf("%w: it kept answering without calling a tool", ErrStuck)
	default:
		return nil
	}
}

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
