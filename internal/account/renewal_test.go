package account_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/store/storetest"
)

const renewalPath = "oauth/access_token"

func TestProcessesThatNeedAnExpiredTokenAtOnceShareOneRenewal(t *testing.T) {
	for name, databaseURL := range map[string]func(testing.TB) string{"SQLite": func(testing.TB) string { return "" }, "PostgreSQL": storetest.PostgresURL} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, databaseURL(t))
			id := f.withExpiredToken()
			tokens, errs := make([]string, 5), make([]error, 5)
			var others sync.WaitGroup
			// GitHub has spent the old token, and the first process has yet to hear of the new one.
			f.hub.Inject(localhub.Fault{Path: renewalPath, AfterEffect: true, Do: func() {
				for i := 1; i < len(tokens); i++ {
					others.Go(func() { tokens[i], errs[i] = f.keeper().Token(t.Context(), id) })
				}
				impatient, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
				defer cancel()
				if _, err := f.keeper().Token(impatient, id); err == nil || errors.Is(err, github.ErrSignedOut) {
					t.Errorf("another process should wait, but got: %v", err)
				}
			}})
			before := f.hub.Count("POST", renewalPath)
			tokens[0], errs[0] = f.keeper().Token(t.Context(), id)
			others.Wait()
			f.must(errors.Join(errs...))
			if renewals := f.hub.Count("POST", renewalPath) - before; renewals != 1 || len(slices.Compact(tokens)) != 1 {
				t.Errorf("%d renewals gave the tokens %q", renewals, tokens)
			}
			f.must(f.keeper().Check(t.Context(), id))
		})
	}
}

func TestARenewalThatFailedOrWasAbandonedIsTakenUpAgain(t *testing.T) {
	f := newFixture(t, "")
	id := f.withExpiredToken()
	stored, err := f.db.Account(t.Context(), id)
	f.must(err)
	if claimed, err := f.db.ClaimRenewal(t.Context(), stored, time.Now()); !claimed {
		t.Fatalf("the first claim was refused: %v", err)
	}
	f.hub.Inject(localhub.Fault{Path: renewalPath, Status: http.StatusBadGateway})
	if _, err := f.keeper().Token(t.Context(), id); err == nil {
		t.Fatal("GitHub's outage went unnoticed")
	}
	if claimed, err := f.db.ClaimRenewal(t.Context(), stored, time.Now()); !claimed {
		t.Fatalf("the failed renewal kept its claim: %v", err)
	}
	f.must(f.keeper().Check(t.Context(), id))
}

func TestACheckOutlivesTheRenewalOfItsToken(t *testing.T) {
	for _, path := range []string{`user/installations$`, `user/installations/\d+/repositories$`} {
		f := newFixture(t, "")
		token := f.signIn()
		id, err := f.keeper().Admit(t.Context(), token)
		f.must(err)
		f.hub.Inject(localhub.Fault{Path: path, Do: func() {
			token.Expiry = time.Now()
			if _, err := f.keeper().Admit(t.Context(), token); err != nil {
				t.Error(err)
			}
		}})
		if err := f.keeper().Check(t.Context(), id); err != nil {
			t.Errorf("with a renewal before %s: %v", path, err)
		}
	}
}
