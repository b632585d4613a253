package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// seedRef names the commit whose history is all that a repository holds.
var seedRef = flatRef("seed", "HEAD")

// Seed fills an empty repository with the history of a checkout's HEAD, so that Import has little left to copy.
// It keeps that history in cache as hard links, and uses them only while HEAD still builds on all of it.
// After an error, Import still works.
func (r *Repo) Seed(ctx context.Context, from Checkout, cache *Repo) error {
	c := workingCopy(from.Root)
	ask := func(args ...string) (string, error) {
		return trimNewline(c.run(ctx, call{args: args, env: []string{"GIT_NO_REPLACE_OBJECTS=1"}}))
	}
	if shallow, err := ask("rev-parse", "--is-shallow-repository"); err != nil || shallow == "true" {
		return err
	}
	head, err := ask("rev-parse", "--verify", "HEAD")
	if err != nil {
		return err
	}
	unlock, err := cache.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()

	cached, _ := cache.objects.resolve(ctx, seedRef) // It has none at first, or after a crash.
	_, err = ask("merge-base", "--is-ancestor", cached, head)
	buildsOnCache := err == nil
	if buildsOnCache {
		if err := linkHistory(ctx, r, cache, cached); err != nil || cached == head {
			return err
		}
	}
	if _, err := cache.git.text(ctx, "update-ref", "-d", seedRef); err != nil {
		return err
	}
	if !buildsOnCache {
		if err := errors.Join(os.RemoveAll(cache.ObjectsDir()), os.Mkdir(cache.ObjectsDir(), 0o700)); err != nil {
			return err
		}
	}
	if _, err := r.git.runRemote(ctx, Remote{URL: from.Root}, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules",
		"--no-write-fetch-head", "--no-auto-maintenance", ownUploadPack, "--end-of-options", from.Root, "+"+head+":"+seedRef); err != nil {
		return err
	}
	return linkHistory(ctx, cache, r, head)
}

// linkHistory gives r the objects of a repository that holds the commit's history and nothing else.
func linkHistory(ctx context.Context, r, from *Repo, commit string) error {
	err := fs.WalkDir(os.DirFS(from.ObjectsDir()), ".", func(name string, entry fs.DirEntry, err error) error {
		target := filepath.Join(r.ObjectsDir(), name)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			// Sandboxes read the objects as another user, whatever our umask is.
			return errors.Join(os.MkdirAll(target, 0o700), os.Chmod(target, 0o755)) //nolint:gosec // As above.
		}
		if err := os.Link(filepath.Join(from.ObjectsDir(), name), target); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
	if err == nil {
		_, err = r.git.text(ctx, "update-ref", seedRef, commit)
	}
	return err
}
