package github

import (
	"context"
	"errors"
	"net/url"
	"strings"
)

// ErrNotFastForward means that a branch has commits which the new one does not build on.
var ErrNotFastForward = errors.New("not a fast-forward")

// TreeEntry sets one path of a tree. With a nil ID it deletes the path.
type TreeEntry struct {
	Path string  `json:"path"`
	Mode string  `json:"mode"`
	Type string  `json:"type"`
	ID   *string `json:"sha"`
}

type gitObject struct {
	ID string `json:"sha"`
}

// CreateBlob stores a file's content.
func (r *Repo) CreateBlob(ctx context.Context, content []byte) error {
	return r.client.do(ctx, post(r.path("/git/blobs"), struct {
		Content  []byte `json:"content"`
		Encoding string `json:"encoding"`
	}{append([]byte{}, content...), "base64"})) // nil would be sent as null
}

// CreateTree returns the tree that the entries make of base.
func (r *Repo) CreateTree(ctx context.Context, base string, entries []TreeEntry) (string, error) {
	tree, err := call[gitObject](ctx, r.client, post(r.path("/git/trees"), struct {
		Base    string      `json:"base_tree"`
		Entries []TreeEntry `json:"tree"`
	}{base, entries}))
	return tree.ID, err
}

// CreatedCommit is a commit that is on no branch yet.
type CreatedCommit struct {
	ID           string    `json:"sha"`
	Tree         gitObject `json:"tree"`
	Verification struct {
		Verified bool   `json:"verified"`
		Reason   string `json:"reason"`
	} `json:"verification"`
}

// CreateCommit names no author or committer, which is what makes GitHub sign the commit for an App.
func (r *Repo) CreateCommit(ctx context.Context, tree string, parents []string, message string) (CreatedCommit, error) {
	return call[CreatedCommit](ctx, r.client, post(r.path("/git/commits"), struct {
		Tree    string   `json:"tree"`
		Parents []string `json:"parents"`
		Message string   `json:"message"`
	}{tree, parents, message}))
}

// AdvanceBranch creates the branch at a commit, or fast-forwards it there. It can be repeated.
func (r *Repo) AdvanceBranch(ctx context.Context, branch, commit string) error {
	err := r.client.do(ctx, post(r.path("/git/refs"), struct {
		Ref string `json:"ref"`
		ID  string `json:"sha"`
	}{"refs/heads/" + branch, commit}))
	if !isUnprocessable(err, "already exists") {
		return err
	}
	escaped := strings.ReplaceAll(url.PathEscape(branch), "%2F", "/")
	err = r.client.do(ctx, patch(r.path("/git/refs/heads/%s", escaped), struct {
		ID    string `json:"sha"`
		Force bool   `json:"force"`
	}{ID: commit}))
	if isUnprocessable(err, "not a fast forward") {
		return ErrNotFastForward
	}
	return err
}
