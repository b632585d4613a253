package web

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/web/assets"
	"github.com/agentfix/agentfix/internal/web/runs"
)

//go:embed templates/*.html
var templateFiles embed.FS

// templates are parsed on first use, since most commands show no page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(formats).ParseFS(templateFiles, "templates/*.html"))
})

var errNoPage = &runs.Refusal{Status: http.StatusNotFound, Message: "There is no such page."}

// visit is one request for a page. Its viewer is zero until someone has signed in.
type visit struct {
	w      http.ResponseWriter
	r      *http.Request
	viewer store.Viewer
	// session is the cookie's value.
	session  string
	redactor runs.Redactor
}

func (v *visit) ctx() context.Context { return v.r.Context() }

func (v *visit) redirect(path string) error {
	http.Redirect(v.w, v.r, path, http.StatusSeeOther)
	return nil
}

// field is a posted value. Browsers send line breaks as CRLF.
func (v *visit) field(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.r.PostFormValue(name), "\r\n", "\n"))
}

// formKey makes a form that is sent twice count once. One that was changed in between is a new request.
func (v *visit) formKey() string {
	if v.field("key") == "" {
		return ""
	}
	return mac(v.field("key"), v.r.PostForm.Encode())
}

// frame is what surrounds every page.
type frame struct {
	Title string
	// Section is the part of the navigation that the page belongs to.
	Section string
	Viewer  store.Viewer
	CSRF    string
	// InSession is set even when GitHub could not say who the viewer is.
	InSession bool
	// Refusal is why the form on the page did nothing.
	Refusal *runs.Refusal
}

func (v *visit) frame(section, title string) frame {
	return frame{Title: title, Section: section, Viewer: v.viewer, CSRF: csrfToken(v.session), InSession: v.session != ""}
}

// Refused reports whether a field is at fault.
func (f frame) Refused(field string) bool { return f.Refusal != nil && f.Refusal.Field == field }

func (f frame) status() int {
	if f.Refusal != nil {
		return f.Refusal.Status
	}
	return http.StatusOK
}

// render answers with a template, whose data embeds a frame.
func (v *visit) render(name string, data interface{ status() int }) error {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name+".html", data); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(data.status())
	_, _ = page.WriteTo(v.w) // only a browser that has gone can make it fail
	return nil
}

// pageHandler turns a handler's error into a page of its own.
func pageHandler(redactor runs.Redactor, handle func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		assets.Harden(w.Header())
		v := &visit{w: w, r: r, redactor: redactor}
		err := handle(v)
		if err == nil || v.ctx().Err() != nil {
			return
		}
		refusal := v.explain(err)
		shown := v.frame("", capital(strings.ToLower(http.StatusText(refusal.Status))))
		shown.Refusal = refusal
		if v.render("error", shown) != nil {
			http.Error(w, refusal.Message, refusal.Status)
		}
	}
}

// explain returns what the viewer may be told of an error, and logs a fault of the server.
func (v *visit) explain(err error) *runs.Refusal {
	refusal := v.redactor.Explain(err)
	if refusal.Status >= http.StatusInternalServerError {
		zerolog.Ctx(v.ctx()).Error().Err(err).Str("path", v.r.URL.Path).Msg("showing a page")
	}
	return refusal
}
