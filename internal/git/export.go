package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// RawAttributes is an info/attributes file that turns off every conversion between
// a repository's objects and its files, save that of line endings.
const RawAttributes = "* -ident -filter -working-tree-encoding\n"

// Export writes the files of a tree or commit, with the line endings of a clone, into
// a new directory, and returns its entries. A submodule becomes an empty directory.
// Past MaxTreeFiles or MaxTreeSize the error is a *task.Problem.
func (r *Repo) Export(ctx context.Context, rev, dir string) ([]Entry, error) {
	entries, err := listEntries(ctx, r.git, rev, "--long")
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "agentfix-export-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	// The attributes go into a repository of their own, which borrows r's objects.
	err = errors.Join(
		os.Mkdir(filepath.Join(scratch, "refs"), 0o700),
		os.Mkdir(filepath.Join(scratch, "info"), 0o700),
		os.WriteFile(filepath.Join(scratch, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600),
		os.WriteFile(filepath.Join(scratch, "info", "attributes"), []byte(RawAttributes), 0o600),
		os.Mkdir(dir, 0o755), //nolint:gosec // Sandboxes read it as another user.
	)
	if err != nil {
		return nil, err
	}
	objects, err := filepath.Abs(r.ObjectsDir())
	if err != nil {
		return nil, err
	}
	return entries, writeFiles(ctx, Open(scratch).git, rev, dir, "GIT_OBJECT_DIRECTORY="+objects)
}

func writeFiles(ctx context.Context, g runner, rev, dir string, env ...string) error {
	_, err := g.run(ctx, call{
		args: []string{"read-tree", "--reset", "-u", "--no-recurse-submodules", "--end-of-options", rev},
		env:  append(env, "GIT_WORK_TREE="+dir),
	})
	return err
}

// CloneCommit makes the empty directory dir a checkout of one commit, without
// its history, and lists its entries. The token is not kept in it. On failure dir is left empty.
func CloneCommit(ctx context.Context, remote Remote, commit, dir string) (repo *Repo, entries []Entry, err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(dir), os.Mkdir(dir, 0o755)) //nolint:gosec // As in Export.
		}
	}()
	if repo, err = Init(ctx, filepath.Join(dir, ".git")); err != nil {
		return nil, nil, err
	}
	if _, err := repo.fetch(ctx, remote, []string{"--depth=1"}, []string{commit}); err != nil {
		return nil, nil, err
	}
	if entries, err = listEntries(ctx, repo.git, commit, "--long"); err != nil {
		return nil, nil, err
	}
	for _, args := range [][]string{{"config", "core.bare", "false"}, {"update-ref", "--no-deref", "HEAD", commit}} {
		if _, err := repo.git.text(ctx, args...); err != nil {
			return nil, nil, err
		}
	}
	return repo, entries, writeFiles(ctx, repo.git, commit, dir)
}

// SubmoduleURLs returns the URL that a commit's .gitmodules gives each path.
func (r *Repo) SubmoduleURLs(ctx context.Context, commit string) (map[string]string, error) {
	out, err := r.git.run(ctx, call{args: []string{"config", "--no-includes", "--blob=" + commit + ":.gitmodules", "--list", "-z"}})
	if err != nil {
		return nil, fmt.Errorf("reading .gitmodules: %w", err)
	}
	values := map[string]string{}
	for _, row := range splitNUL(out) {
		key, value, _ := strings.Cut(row, "\n")
		values[key] = value
	}
	urls := map[string]string{}
	for key, path := range values {
		if section, ok := strings.CutSuffix(key, ".path"); ok {
			urls[path] = values[section+".url"]
		}
	}
	return urls, nil
}
