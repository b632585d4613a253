package localhub

import (
	"crypto/rand"
	"net/http"
)

const (
	attachmentPath = "/user-attachments/assets/"
	downloadPath   = "/storage/user/"
)

// Attach uploads a file as a person does by dropping it into a comment, and returns its URL.
func (h *Hub) Attach(data []byte) string {
	defer h.write()()
	return h.URL + attachmentPath + h.store(data)
}

func (h *Hub) store(data []byte) (name string) {
	name = rand.Text()
	h.downloads[name] = data
	return name
}

func (h *Hub) redirectToDownload(w http.ResponseWriter, req *http.Request) {
	http.Redirect(w, req, h.URL+downloadPath+req.PathValue("name"), http.StatusFound)
}

// serveDownload plays the storage service behind GitHub, which wants no credential but its URL.
func (h *Hub) serveDownload(w http.ResponseWriter, req *http.Request) {
	defer h.read()()
	data, found := h.downloads[req.PathValue("name")]
	switch {
	case req.Header.Get("Authorization") != "":
		http.Error(w, "Only one way to authenticate is allowed.", http.StatusBadRequest)
	case !found:
		http.NotFound(w, req)
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(data) // into memory
	}
}
