package git

import (
	"context"
	"strings"
)

// ReadCommit returns a commit's tree, parents and message.
func (r *Repo) ReadCommit(ctx context.Context, commit string) (CommitSpec, error) {
	out, err := r.run(ctx, call{args: []string{"cat-file", "commit", "--end-of-options", commit}})
	headers, message, _ := strings.Cut(string(out), "\n\n")
	spec := CommitSpec{Message: message}
	for header := range strings.SplitSeq(headers, "\n") {
		switch name, value, _ := strings.Cut(header, " "); name {
		case "tree":
			spec.Tree = value
		case "parent":
			spec.Parents = append(spec.Parents, value)
		}
	}
	return spec, err
}

// Blob returns the content of a file, or the target of a symlink, by its id.
func (r *Repo) Blob(ctx context.Context, id string) ([]byte, error) {
	return r.runLarge(ctx, call{args: []string{"cat-file", "blob", "--end-of-options", id}})
}
