package web

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/account"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/web/api"
	"github.com/agentfix/agentfix/internal/web/runs"
)

const (
	sessionCookie = "agentfix_session"
	sessionLife   = 14 * 24 * time.Hour
)

var (
	errStaleForm = &runs.Refusal{Status: http.StatusForbidden, Message: "This form is from another session, or another site. Go back and reload it."}
	errBadForm   = &runs.Refusal{Status: http.StatusBadRequest, Message: "The form could not be read. It may hold up to 1 MB."}
)

// sessions knows who a browser has signed in as.
type sessions struct {
	db       store.Sessions
	accounts *account.Keeper
	server   config.Server
}

// require lets through the operator and people with a session, and their POSTs only from our own forms.
func (s sessions) require(handle func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		// No other site can make a browser send this header.
		if api.HasToken(v.r, s.server.APIToken) {
			v.viewer.Operator = true
			return handle(v)
		}
		err := s.resume(v)
		switch {
		case errors.Is(err, http.ErrNoCookie), errors.Is(err, store.ErrNotFound), errors.Is(err, github.ErrSignedOut):
			if v.r.Method == http.MethodPost || v.r.URL.RequestURI() == "/" {
				return v.redirect("/login")
			}
			return v.redirect("/login?next=" + url.QueryEscape(v.r.URL.RequestURI()))
		case err != nil:
			return err
		case v.r.Method == http.MethodPost:
			if err := checkForm(v); err != nil {
				return err
			}
		}
		return handle(v)
	}
}

func checkForm(v *visit) error {
	switch {
	case v.r.ParseForm() != nil:
		return errBadForm
	case !hmac.Equal([]byte(v.field("csrf")), []byte(csrfToken(v.session))):
		return errStaleForm
	default:
		return nil
	}
}

func (s sessions) resume(v *visit) error {
	cookie, err := v.r.Cookie(sessionCookie)
	if err != nil {
		return err
	}
	userID, err := s.db.User(v.ctx(), s.digest(cookie.Value))
	if err != nil {
		return err
	}
	v.session = cookie.Value
	viewer := store.Viewer{Operator: userID == 0}
	if !viewer.Operator {
		person, err := s.accounts.Current(v.ctx(), userID)
		if errors.Is(err, github.ErrSignedOut) {
			// The next sign-in, in whichever browser, must not bring these back.
			return cmp.Or(s.db.DropAllOf(v.ctx(), userID), err)
		}
		if err != nil {
			return err
		}
		viewer.User = person.User
	}
	v.viewer = viewer
	return nil
}

// begin starts a session, for the operator if userID is zero, and sends the browser on.
func (s sessions) begin(v *visit, userID int64, next string) error {
	session := rand.Text()
	if err := s.db.Add(v.ctx(), s.digest(session), userID, time.Now().Add(sessionLife)); err != nil {
		return err
	}
	s.setCookie(v, sessionCookie, session, sessionLife)
	return v.redirect(localPath(next))
}

// signOut asks nothing of GitHub, which may be down or may no longer know the person.
func (s sessions) signOut(v *visit) error {
	cookie, err := v.r.Cookie(sessionCookie)
	if err != nil {
		return v.redirect("/login")
	}
	v.session = cookie.Value
	if err := checkForm(v); err != nil {
		return err
	}
	if err := s.db.Drop(v.ctx(), s.digest(v.session)); err != nil {
		return err
	}
	s.setCookie(v, sessionCookie, "", -time.Second)
	return v.redirect("/login")
}

// digest is what the store knows a session by. A copy of the database opens none, and a new API token ends them all.
func (s sessions) digest(session string) string { return mac(s.server.APIToken, session) }

func csrfToken(session string) string { return mac(session, "csrf") }

func mac(key, message string) string {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(message))
	return hex.EncodeToString(h.Sum(nil))
}

func (s sessions) setCookie(v *visit, name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: s.overTLS(v.r),
	})
}

// overTLS reports whether the browser's end of the connection is encrypted. Ours never is: a proxy does that.
func (s sessions) overTLS(r *http.Request) bool {
	return r.Header.Get("X-Forwarded-Proto") == "https" || strings.EqualFold(s.server.PublicURL, "https://"+r.Host)
}

// localPath keeps a link from using the sign-in to send someone to another site.
func localPath(path string) string {
	if _, err := url.Parse(path); err != nil || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}
