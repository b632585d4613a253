package web_test

import (
	"os"
	"testing"

	"github.com/agentfix/agentfix/internal/proof"
)

func TestMain(m *testing.M) {
	proof.DefaultRepeats = proof.Repeats{Without: 1, With: 1, Old: 2, New: 2} // Nothing here is left to chance.
	os.Exit(m.Run())
}
