// Package hubtest starts a local GitHub for a test, and holds its traffic to GitHub's published OpenAPI
// description, so that the client and the hub cannot agree on a mistake.
//
// The description is not in the repository: "make test" fetches it into .cache. Without it the traffic
// goes unchecked, except with CI=true, where that is a failure. GraphQL, git and webhooks are not covered.
package hubtest

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/localhub"
)

// waitLimit is generous, since only a failing test uses it up.
const waitLimit = 3 * time.Minute

// New starts a hub. When the test ends, it fails if any request or reply broke the description.
func New(t testing.TB) *localhub.Hub {
	t.Helper()
	hub, err := localhub.Start(localhub.Options{Dir: t.TempDir(), Fatal: func(err error) { t.Fatal(err) }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		hub.Close()
		for _, request := range hub.Requests() {
			err := Check(request)
			if unchecked(err) {
				return
			}
			if err != nil {
				t.Error(err)
			}
		}
	})
	return hub
}

func unchecked(err error) bool { return errors.Is(err, fs.ErrNotExist) && os.Getenv("CI") != "true" }

// WaitFor waits until done reports true, and fails the test if it never does. what ends "waiting for ...".
func WaitFor(t testing.TB, hub *localhub.Hub, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	defer cancel()
	if err := hub.WaitFor(ctx, done); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}
