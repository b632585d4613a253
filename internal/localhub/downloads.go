package localhub

import (
	"crypto/rand"
	"fmt"
	"html"
	"net/http"
	"path"
	"strings"
)

const (
	attachmentPath = "/user-attachments/assets/"
	downloadPath   = "/storage/user/"
)

// download is a file in the storage service behind GitHub.
type download struct {
	data []byte
	// privateTo is the repository whose readers alone may see the attachment, if there is one.
	privateTo *Repo
}

// Attach uploads a file as a person does by dropping it into a public comment, and returns its URL.
func (h *Hub) Attach(data []byte) string {
	defer h.lockToChange()()
	return h.store(attachmentPath, download{data: data})
}

// AttachPrivately is [Hub.Attach] in a private repository. The URL gives 404; only rendered Markdown leads to the file.
func (r *Repo) AttachPrivately(data []byte) string {
	defer r.hub.lockToChange()()
	return r.hub.store(attachmentPath, download{data: data, privateTo: r})
}

// store keeps a file, and returns its URL under a path.
func (h *Hub) store(under string, file download) string {
	name := rand.Text()
	h.downloads[name] = file
	return h.URL + under + name
}

// renderMarkdown knows only a lone image, and signs it for a reader who may see it.
func renderMarkdown(c *call, asked struct{ Text string }) *response {
	_, source, _ := strings.Cut(strings.TrimSuffix(asked.Text, ")"), "](")
	if file := c.downloads[path.Base(source)]; file.privateTo != nil && file.privateTo.authorize(c.token, access{"contents", Read}) == nil {
		source = c.store(downloadPath, download{data: file.data})
	}
	return ok(htmlBody(fmt.Sprintf(`<p><img src="%s" alt=""></p>`, html.EscapeString(source))))
}

func (h *Hub) redirectToDownload(w http.ResponseWriter, req *http.Request) {
	http.Redirect(w, req, h.URL+downloadPath+req.PathValue("name"), http.StatusFound)
}

// serveDownload wants no credential but the URL.
func (h *Hub) serveDownload(w http.ResponseWriter, req *http.Request) {
	defer h.lock()()
	file, found := h.downloads[req.PathValue("name")]
	switch {
	case req.Header.Get("Authorization") != "":
		http.Error(w, "Only one way to authenticate is allowed.", http.StatusBadRequest)
	case !found || file.privateTo != nil:
		http.NotFound(w, req)
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(file.data) // into memory
	}
}
