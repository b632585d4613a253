package setup

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
)

const (
	sessionCookie = "agentfix_setup"
	maxForm       = 64 << 10
)

// requireSession trades the link for a cookie, and lets only the holder of that cookie through, one request at a time.
func (z *wizard) requireSession(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The form is read first, so that a slow sender holds nobody up.
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		if r.ParseForm() != nil || r.Method == http.MethodHead { // A link checker's HEAD must not use anything up.
			http.Error(w, "the request is not one that the setup page makes", http.StatusBadRequest)
			return
		}
		z.mu.Lock()
		defer z.mu.Unlock()
		cookie, err := r.Cookie(sessionCookie)
		known := err == nil && matchesSecret(z.session, cookie.Value)
		switch {
		case z.saved:
			Closed(w, r)
		case matchesSecret(z.link, r.Form.Get("token")):
			z.link, z.session = "", rand.Text()
			// Lax, since the browser comes back from GitHub with it.
			http.SetCookie(w, &http.Cookie{Name: sessionCookie, Value: z.session, Path: Path, HttpOnly: true, SameSite: http.SameSiteLaxMode})
			http.Redirect(w, r, Path, http.StatusSeeOther)
		case !known || r.Form.Has("token"):
			render(w, http.StatusForbidden, "locked", known)
		default:
			next(w, r)
		}
	})
}

func matchesSecret(secret, given string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(secret), []byte(given)) == 1
}
