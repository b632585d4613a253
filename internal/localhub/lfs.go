package localhub

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

const (
	lfsBatchPath = "/info/lfs/objects/batch"
	lfsMediaType = "application/vnd.git-lfs+json"
	maxLFSBatch  = 100
)

// UploadLFS stores content in the repository's Git LFS, and returns the pointer to commit in its place.
func (r *Repo) UploadLFS(content string) string {
	defer r.hub.lockToChange()()
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	r.lfs[oid] = r.hub.store(downloadPath, download{data: []byte(content)})
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, len(content))
}

// serveLFS answers a batch of downloads with signed links into storage.
func (r *Repo) serveLFS(w http.ResponseWriter, req *http.Request) {
	defer r.hub.lock()()
	var asked struct {
		Operation string
		Objects   []struct {
			OID  string
			Size int64
		}
	}
	status, answer := http.StatusOK, object{}
	switch err := json.NewDecoder(req.Body).Decode(&asked); {
	case !strings.HasPrefix(req.Header.Get("Accept"), lfsMediaType):
		status, answer["message"] = http.StatusNotAcceptable, "Not Acceptable"
	case err != nil || req.Method != http.MethodPost || asked.Operation != "download":
		status, answer["message"] = http.StatusUnprocessableEntity, "The local GitHub takes only downloads"
	case len(asked.Objects) > maxLFSBatch:
		status, answer["message"] = http.StatusRequestEntityTooLarge, fmt.Sprintf("More than %d objects specified.", maxLFSBatch)
	default:
		var offers []object
		for _, wanted := range asked.Objects {
			offer := object{"oid": wanted.OID, "size": wanted.Size}
			if link := r.lfs[wanted.OID]; link != "" {
				offer["authenticated"], offer["actions"] = true, object{"download": object{"href": link, "expires_in": 3600}}
			} else {
				offer["error"] = object{"code": http.StatusNotFound, "message": "Object does not exist on the server"}
			}
			offers = append(offers, offer)
		}
		answer["objects"] = offers
	}
	w.Header().Set("Content-Type", lfsMediaType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // into memory
}
