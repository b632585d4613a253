package account_test

import (
	"errors"
	"net/http"
	"net/url"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/agentfix/agentfix/internal/account"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/localhub/hubtest"
	"github.com/agentfix/agentfix/internal/store"
)

// fixture is a GitHub on which a person shares two repositories with the App, and a database.
type fixture struct {
	*testing.T
	hub *localhub.Hub
	db  *store.Store
}

func newFixture(t *testing.T, databaseURL string) fixture {
	f := fixture{T: t, hub: hubtest.New(t)}
	f.hub.SetPageSize(1)
	for _, spec := range []localhub.RepoSpec{{Name: "a"}, {Name: "b"}, {Owner: "suspended"}} {
		f.hub.CreateRepo(spec).Grant("maintainer", localhub.Write)
	}
	f.hub.Suspend("suspended")
	var err error
	f.db, err = store.Open(t.Context(), t.TempDir(), databaseURL)
	f.must(err)
	t.Cleanup(func() { f.must(f.db.Close()) })
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// keeper shares only the database with any other, as another process would.
func (f fixture) keeper() *account.Keeper { return account.New(f.hub.Settings(), f.db) }

func (f fixture) signIn() *oauth2.Token {
	flow, verifier := github.NewSignIn(f.hub.Settings(), f.hub.URL+"/back"), oauth2.GenerateVerifier()
	response, err := http.PostForm(flow.URL("state", verifier), url.Values{"login": {"maintainer"}})
	f.must(err)
	f.must(response.Body.Close())
	token, err := flow.Exchange(f.Context(), response.Request.URL.Query().Get("code"), verifier)
	f.must(err)
	return token
}

// withExpiredToken stores an account whose token is still to be renewed.
func (f fixture) withExpiredToken() (userID int64) {
	token := f.signIn()
	token.Expiry = time.Now()
	f.hub.Inject(localhub.Fault{Path: renewalPath, Status: http.StatusBadGateway})
	if _, err := f.keeper().Admit(f.Context(), token); github.Status(err) != http.StatusBadGateway {
		f.Fatalf("the renewal should have failed, but gave: %v", err)
	}
	return f.hub.User("maintainer").ID
}

func TestAnExpiredTokenIsRenewedOnceAndARevokedOneSignsOut(t *testing.T) {
	f, ctx := newFixture(t, ""), t.Context()
	token := f.signIn()
	token.Expiry = time.Now()

	id, err := f.keeper().Admit(ctx, token)
	f.must(err)
	renewed, err := f.keeper().Token(ctx, id)
	f.must(err)
	if calls := f.hub.Count("POST", renewalPath); renewed == token.AccessToken || calls != 2 {
		t.Errorf("the token should have been renewed once, and GitHub had %d calls", calls)
	}
	if grants, err := f.db.Grants(ctx, id); len(grants) != 2 {
		t.Errorf("the grants are %v (%v), not those of a and b", grants, err)
	}

	f.hub.Revoke("maintainer")
	if err := f.keeper().Check(ctx, id); !errors.Is(err, github.ErrSignedOut) {
		t.Errorf("a revoked token gave: %v", err)
	}
}
