// Package assets holds what every page of agentfix shares: the stylesheet, the script and the security headers.
// A page needs nothing from another host, and no inline script or style.
//
// A page is a header.topbar with an a.brand, then a main.page, which may also be .narrow. Inside it go
// .card, .stack (space between children), .row, .field (a label, its control and a .hint),
// .button (.primary, .danger), .notice and .badge (.good, .warn, .bad), and .muted.
package assets

import (
	"embed"
	"net/http"
	"strings"
)

// Path is where Handler must be mounted.
const Path = "/assets/"

//go:embed *.css *.js *.svg
var files embed.FS

// Handler serves the files under Path.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Harden(w.Header())
		w.Header().Set("Cache-Control", "max-age=300")
		http.ServeFileFS(w, r, files, strings.TrimPrefix(r.URL.Path, Path))
	})
}

// Harden sets the headers that keep a response from being framed, cached or sniffed,
// and a page from running or loading anything foreign. Its forms may also go to formOrigins.
func Harden(header http.Header, formOrigins ...string) {
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
		"connect-src 'self'; base-uri 'none'; frame-ancestors 'none'; "+
		strings.Join(append([]string{"form-action 'self'"}, formOrigins...), " "))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}
