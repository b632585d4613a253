package engine_test

import (
	"os"
	"testing"

	"github.com/agentfix/agentfix/internal/proof"
)

var realRepeats = proof.DefaultRepeats

func TestMain(m *testing.M) {
	proof.DefaultRepeats = proof.Repeats{Without: 1, With: 2, Old: 2, New: 2} // Most tests leave nothing to chance.
	os.Exit(m.Run())
}

// withRealRepeats is for a test of chance. Only its subtests may be parallel.
func withRealRepeats(t *testing.T) {
	t.Helper()
	few := proof.DefaultRepeats
	proof.DefaultRepeats = realRepeats
	t.Cleanup(func() { proof.DefaultRepeats = few })
}
