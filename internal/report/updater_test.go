package report

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

type phase struct {
	name  string
	lasts time.Duration
}

func TestOnlyPhasesThatLastAreShown(t *testing.T) {
	attempt := []phase{{"work", 5 * time.Minute}, {"proof", 25 * time.Second}, {"grade", 45 * time.Second}}
	setup, publish := []phase{{"setup", 30 * time.Second}}, []phase{{"publish", 3 * time.Second}}
	for name, c := range map[string]struct {
		phases []phase
		shown  []string
	}{
		"an instant turn": {[]phase{{"setup", time.Second}, {"work", time.Second}, {"proof", time.Second}}, nil},
		"one attempt":     {slices.Concat(setup, attempt, publish), []string{"setup", "work", "grade"}},
		"three attempts":  {slices.Concat(setup, attempt, attempt, attempt, publish), []string{"setup", "work", "grade", "work", "work"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var shown []string

				running := startUpdater(t.Context(), "reading", func(_ context.Context, doing string) error {
					shown = append(shown, doing)
					return nil
				})
				for _, phase := range c.phases {
					running.offer(activity{text: phase.name})
					time.Sleep(phase.lasts) // on the test's own clock
				}
				running.stop()
				if want := append([]string{"reading"}, c.shown...); !slices.Equal(shown, want) {
					t.Errorf("the comment showed %q, want %q", shown, want)
				}
			})
		})
	}
}
