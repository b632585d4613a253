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

func TestAnExpiredTokenIsRenewedOnceAndARevokedOneSignsOut(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, hub := t.Context(), hubtest.New(t)
	hub.SetPageSize(1)
	for _, spec := range []localhub.RepoSpec{{Name: "a"}, {Name: "b"}, {Owner: "suspended"}} {
		hub.CreateRepo(spec).Grant("maintainer", localhub.Write)
	}
	hub.Suspend("suspended")
	db, err := store.Open(ctx, t.TempDir(), "")
	must(err)
	defer db.Close()

	flow, verifier := github.NewSignIn(hub.Settings(), hub.URL+"/back"), oauth2.GenerateVerifier()
	response, err := http.PostForm(flow.URL("state", verifier), url.Values{"login": {"maintainer"}})
	must(err)
	must(response.Body.Close())
	token, err := flow.Exchange(ctx, response.Request.URL.Query().Get("code"), verifier)
	must(err)
	token.Expiry = time.Now()

	keeper := account.New(hub.Settings(), db)
	id, err := keeper.Admit(ctx, token)
	must(err)
	renewed, err := account.New(hub.Settings(), db).Token(ctx, id)
	must(err)
	if calls := hub.Count("POST", "oauth/access_token"); renewed == token.AccessToken || calls != 2 {
		t.Errorf("the token should have been renewed once, and GitHub had %d calls", calls)
	}
	if grants, err := db.Grants(ctx, id); len(grants) != 2 {
		t.Errorf("the grants are %v (%v), not those of a and b", grants, err)
	}

	hub.Revoke("maintainer")
	if err := keeper.Check(ctx, id); !errors.Is(err, github.ErrSignedOut) {
		t.Errorf("a revoked token gave: %v", err)
	}
}
