package loop

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/agentfix/agentfix/agent/llm"
)

const (
	// A step is stale when each of its calls was made before, with the same
	// result. A few in a row are ordinary, as when waiting for a server.
	staleStepsWarned  = 2
	staleStepsAllowed = 10
	nudgesAllowed     = 3
)

// stallDetector notices a model that is getting nowhere.
type stallDetector struct {
	seen map[string]bool
	// didNew is set once the current step has done something new.
	didNew bool
	// stale and withoutCalls count the latest steps in a row that repeated, or called nothing.
	stale, withoutCalls int
}

func fingerprint(call llm.Call, result string) string {
	sum := sha256.Sum256([]byte(call.Name + "\x00" + call.Arguments + "\x00" + result))
	return hex.EncodeToString(sum[:12])
}

func (d *stallDetector) startStep(hasCalls bool) {
	d.didNew = false
	d.withoutCalls++
	if hasCalls {
		d.withoutCalls = 0
	}
}

// addResult counts a call's result. One with no fingerprint is never a repeat.
func (d *stallDetector) addResult(fingerprint string, endsStep bool) {
	if endsStep {
		d.stale = d.staleAfter(fingerprint)
	}
	d.didNew = d.didNew || !d.seen[fingerprint]
	if d.seen == nil {
		d.seen = map[string]bool{}
	}
	d.seen[fingerprint] = fingerprint != ""
}

// staleAfter is the number of stale steps in a row if the current one ends with this result.
func (d *stallDetector) staleAfter(fingerprint string) int {
	if d.didNew || !d.seen[fingerprint] {
		return 0
	}
	return d.stale + 1
}

func (d *stallDetector) stuck() error {
	switch {
	case d.stale >= staleStepsAllowed:
		return fmt.Errorf("%w: it kept repeating calls that gave the same results", ErrStuck)
	case d.withoutCalls > nudgesAllowed:
		return fmt.Errorf("%w: it kept answering without calling a tool", ErrStuck)
	default:
		return nil
	}
}
