package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Import copies the history of a person's own checkout and returns its HEAD.
// With uncommitted, and if the files differ from HEAD, it returns a commit of
// them on top of HEAD; ignored files and an untracked .env are left out. The
// checkout is only read.
func (r *Repo) Import(ctx context.Context, checkoutDir string, uncommitted bool) (string, error) {
	c := checkout{dir: checkoutDir}
	gitDir, err := line(c.run(ctx, call{args: []string{"rev-parse", "--absolute-git-dir"}}))
	if err != nil {
		return "", fmt.Errorf("%s is not a git checkout: %w", checkoutDir, err)
	}
	// The person's own git has just accepted the directory's owner.
	options := []string{"--update-shallow", "--upload-pack=git -c safe.directory='*' upload-pack"}
	heads, err := r.fetch(ctx, Remote{URL: gitDir}, options, []string{"HEAD"})
	if err != nil {
		if strings.Contains(err.Error(), "couldn't find remote ref") {
			return "", fmt.Errorf("%s has no commit yet", checkoutDir)
		}
		return "", err
	}
	if !uncommitted {
		return heads[0], nil
	}
	tree, pack, err := c.packFiles(ctx, heads[0])
	if err != nil {
		return "", fmt.Errorf("reading the uncommitted changes in %s: %w", checkoutDir, err)
	}
	if _, err := r.run(ctx, call{args: []string{"unpack-objects", "-q"}, stdin: bytes.NewReader(pack)}); err != nil {
		return "", err
	}
	if headTree, err := r.Tree(ctx, heads[0]); err != nil || headTree == tree {
		return heads[0], err
	}
	return r.Commit(ctx, CommitSpec{Tree: tree, Parents: heads, Message: "Uncommitted changes", When: time.Now()})
}

// checkout is a person's working copy. Unlike a Repo it is read with their git
// configuration, which says what they ignore and how their files are stored.
type checkout struct{ dir string }

func (c checkout) run(ctx context.Context, cl call) ([]byte, error) {
	name := cl.args[0]
	cl.args = slices.Concat([]string{"-C", c.dir, "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"}, cl.args)
	// Inside a git hook these name another repository.
	own := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		variable, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"}, variable)
	})
	cl.env = append(own, cl.env...)
	return output(ctx, name, newCommand(ctx, cl))
}

// packFiles stages every file in a scratch index and object store. It returns
// their tree, and a pack of the objects in it that head lacks.
func (c checkout) packFiles(ctx context.Context, head string) (tree string, pack []byte, err error) {
	paths, err := line(c.run(ctx, call{args: []string{"rev-parse", "--path-format=absolute", "--git-path", "index", "--git-path", "objects"}}))
	if err != nil {
		return "", nil, err
	}
	index, objects, _ := strings.Cut(paths, "\n")
	scratch, err := os.MkdirTemp("", "agentfix-import-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	if err := copyIndex(index, filepath.Join(scratch, "index")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, err
	}
	env := []string{
		"GIT_INDEX_FILE=" + filepath.Join(scratch, "index"),
		"GIT_OBJECT_DIRECTORY=" + scratch,
		`GIT_ALTERNATE_OBJECT_DIRECTORIES="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(objects) + `"`,
	}
	// The brackets make a pattern of the name: git refuses a plain one that it also ignores.
	for _, args := range [][]string{{"add", "--update"}, {"add", "--all", "--", ":/", ":(top,exclude,glob)**/.en[v]"}} {
		if _, err := c.run(ctx, call{args: args, env: env}); err != nil {
			return "", nil, err
		}
	}
	if tree, err = line(c.run(ctx, call{args: []string{"write-tree"}, env: env})); err != nil {
		return "", nil, err
	}
	wanted := strings.NewReader(tree + "\n^" + head + "^{tree}\n")
	pack, err = c.run(ctx, call{args: []string{"pack-objects", "--revs", "--stdout", "--quiet"}, env: env, stdin: wanted})
	return tree, pack, err
}

// copyIndex keeps the file's time, by which git knows which of its entries to doubt.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, time.Time{}, info.ModTime()))
}
