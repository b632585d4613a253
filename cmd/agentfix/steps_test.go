package main

import (
	"strings"
	"testing"
)

func TestOnlyYesConfirms(t *testing.T) {
	for answer, want := range map[string]bool{"y\n": true, " YES\r\n": true, "\n": false, "no\n": false, "yes, but\n": false, "": false} {
		var out strings.Builder
		if got := startStepPrinter(&out).confirm(t.Context(), strings.NewReader(answer), "Push?"); got != want || out.String() != "Push? [y/N] " {
			t.Errorf("%q after %q gave %t", answer, out.String(), got)
		}
	}
}
