package localhub

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// signature stands in for GitHub's. The hub trusts it only on commits that it made itself.
const signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n bG9jYWw=\n -----END PGP SIGNATURE-----\n"

// StopSigning leaves the commits that the API makes unsigned, as on an Enterprise Server that has no signing key.
func (h *Hub) StopSigning() {
	defer h.lockToChange()()
	h.unsigned = true
}

// LoseTreeEntries makes the API leave the last entry out of each tree that it is asked for.
func (h *Hub) LoseTreeEntries() {
	defer h.lockToChange()()
	h.losesEntries = true
}

// Verified reports whether a commit has a valid signature.
func (r *Repo) Verified(commit string) bool {
	defer r.hub.lock()()
	return slices.Contains(r.signed, commit)
}

func (c *call) objectJSON(kind, id string) object {
	return object{"sha": id, "url": c.repo.apiURL("/git/%ss/%s", kind, id), "html_url": c.repo.webURL("/%s/%s", kind, id)}
}

func getContent(c *call) *response {
	name := c.req.PathValue("path")
	content, found := c.repo.File(c.repo.defaultBranch, name)
	if !found {
		return notFound()
	}
	return ok(c.objectJSON("blob", c.repo.Git("rev-parse", c.repo.defaultBranch+":"+name)).with(object{
		"type": "file", "name": path.Base(name), "path": name, "size": len(content),
		"encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(content)) + "\n",
		"_links": object{"self": c.repo.apiURL("/contents/%s", name)}.set(nil, "git html"),
	}).set(nil, "git_url download_url"))
}

func createBlob(c *call) *response {
	var blob struct {
		Content  []byte
		Encoding string
	}
	if !c.decode(&blob) || blob.Encoding != "base64" {
		return badJSON()
	}
	id, err := c.repo.tryGit(bytes.NewReader(blob.Content), "hash-object", "-w", "--stdin")
	if err != nil {
		return unprocessable(err.Error())
	}
	return created(c.objectJSON("blob", strings.TrimSpace(id)))
}

type treeRequest struct {
	Base string `json:"base_tree"`
	Tree []struct{ Path, Mode, SHA string }
}

func createTree(c *call, asked treeRequest) *response {
	if c.losesEntries {
		asked.Tree = asked.Tree[:len(asked.Tree)-1]
	}
	var entries strings.Builder
	for _, entry := range asked.Tree {
		if entry.SHA == "" {
			entry.Mode, entry.SHA = "0", noCommit
		}
		fmt.Fprintf(&entries, "%s %s\t%s\x00", entry.Mode, entry.SHA, entry.Path)
	}
	defer os.Remove(filepath.Join(c.repo.Dir, "index"))
	var id string
	for _, args := range [][]string{{"read-tree", asked.Base}, {"update-index", "-z", "--index-info"}, {"write-tree"}} {
		var err error
		if id, err = c.repo.tryGit(strings.NewReader(entries.String()), args...); err != nil {
			return unprocessable(err.Error())
		}
	}
	return created(c.objectJSON("tree", strings.TrimSpace(id)).with(object{"tree": []object{}, "truncated": false}))
}

type commitRequest struct {
	Message, Tree, Signature string
	Parents                  []string
	Author, Committer        object
}

// createCommit signs for an App that names no author, committer or signature.
func createCommit(c *call, asked commitRequest) *response {
	signed := c.token.installation != nil && !c.unsigned && asked.Author == nil && asked.Committer == nil && asked.Signature == ""
	var text strings.Builder
	fmt.Fprintf(&text, "tree %s\n", asked.Tree)
	for _, parent := range asked.Parents {
		fmt.Fprintf(&text, "parent %s\n", parent)
	}
	fmt.Fprintf(&text, "author %s <%[1]s@example.com> %d +0000\ncommitter GitHub <noreply@example.com> %[2]d +0000\n", c.actor(), c.now().Unix())
	verification := object{"verified": signed, "reason": "unsigned"}.set(nil, "signature payload verified_at")
	if signed {
		text.WriteString(signature)
		verification["reason"] = "valid"
	}
	id, err := c.repo.tryGit(strings.NewReader(text.String()+"\n"+asked.Message), "hash-object", "-w", "-t", "commit", "--stdin")
	if id = strings.TrimSpace(id); err != nil || !c.repo.gitSucceeds("rev-list", "--objects", id, "--not", "--all") {
		return unprocessable("Tree or parent SHA does not exist")
	}
	if signed {
		c.repo.signed = append(c.repo.signed, id)
	}
	return created(c.objectJSON("commit", id).with(object{
		"node_id": "C_" + id, "message": asked.Message, "tree": c.objectJSON("tree", asked.Tree), "verification": verification,
		"parents": each(asked.Parents, func(id string) object { return c.objectJSON("commit", id) }),
	}).set(object{"name": c.actor(), "email": "noreply@example.com", "date": c.now()}, "author committer"))
}

type refRequest struct {
	Ref, SHA string
	Force    bool
}

// setRef creates a branch for a POST, and moves one for a PATCH.
func setRef(c *call, asked refRequest) *response {
	r, creating := c.repo, c.req.Method == http.MethodPost
	branch := cmp.Or(c.req.PathValue("branch"), strings.TrimPrefix(asked.Ref, "refs/heads/"))
	switch tip := r.branches[branch]; {
	case creating && tip != "":
		return unprocessable("Reference already exists")
	case !creating && tip == "":
		return unprocessable("Reference does not exist")
	case r.resolve(asked.SHA) == "":
		return unprocessable("Object does not exist")
	case !creating && !asked.Force && !r.isAncestor(tip, asked.SHA):
		return unprocessable("Update is not a fast forward")
	case r.breaksRule(asked.SHA):
		return unprocessable("Repository rule violations found\n\n" + r.rule)
	}
	r.Git("update-ref", "refs/heads/"+branch, asked.SHA)
	r.recordPushes(c.actor())
	reference := object{
		"ref": "refs/heads/" + branch, "node_id": "REF_" + branch, "url": r.apiURL("/git/refs/heads/%s", branch),
		"object": c.objectJSON("commit", asked.SHA).with(object{"type": "commit"}),
	}
	if creating {
		return created(reference)
	}
	return ok(reference)
}

func (r *Repo) breaksRule(commit string) bool {
	if r.rule != SignedCommits {
		return r.rule != ""
	}
	arriving := strings.Fields(r.Git("rev-list", commit, "--not", "--all"))
	return slices.ContainsFunc(arriving, func(id string) bool { return !slices.Contains(r.signed, id) })
}
