package github

import (
	"context"
	"net/http"
	"strings"
)

// NewLabel is a label to create. Color is six hex digits.
type NewLabel struct {
	Name        string `json:"name"`
	Color       string `json:"color"`
	Description string `json:"description"`
}

// CreateLabel adds a label to the repository. One that has the name already is left as it is.
func (r *Repo) CreateLabel(ctx context.Context, label NewLabel) error {
	err := r.client.do(ctx, post(r.path("/labels"), label))
	if unprocessable(err, "already_exists") {
		return nil
	}
	return err
}

func unprocessable(err error, words string) bool {
	return Status(err) == http.StatusUnprocessableEntity && strings.Contains(err.Error(), words)
}
