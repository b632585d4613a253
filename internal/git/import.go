package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Import copies the history of a person's own checkout and returns its HEAD.
// With uncommitted, and if the files differ from HEAD, it returns a commit of
// them on top of HEAD. Of the untracked files it leaves out those that are
// ignored, .env and .env.*, and the private files and directories, which may
// lie anywhere. The checkout is only read.
func (r *Repo) Import(ctx context.Context, checkoutDir string, uncommitted bool, private ...string) (string, error) {
	c := workingCopy(checkoutDir)
	dirs, err := c.text(ctx, "rev-parse", "--absolute-git-dir", "--show-toplevel")
	if err != nil {
		return "", fmt.Errorf("%s is not a git checkout: %w", checkoutDir, err)
	}
	gitDir, root, _ := strings.Cut(dirs, "\n")
	head, err := r.fetchHead(ctx, c, gitDir)
	if err != nil || !uncommitted {
		return head, err
	}
	tree, pack, err := packFiles(ctx, c, head, exclusions(root, private))
	if err != nil {
		return "", fmt.Errorf("reading the uncommitted changes in %s: %w", checkoutDir, err)
	}
	if _, err := r.git.run(ctx, call{args: []string{"unpack-objects", "-q"}, stdin: bytes.NewReader(pack)}); err != nil {
		return "", err
	}
	if headTree, err := r.Tree(ctx, head); err != nil || headTree == tree {
		return head, err
	}
	return r.Commit(ctx, CommitSpec{Tree: tree, Parents: []string{head}, Message: "Uncommitted changes", When: time.Now()})
}

// ownUploadPack reads a checkout whose owner the person's own git has just accepted.
const ownUploadPack = "--upload-pack=git -c safe.directory='*' upload-pack"

func (r *Repo) fetchHead(ctx context.Context, c runner, gitDir string) (string, error) {
	options := []string{"--update-shallow", ownUploadPack}
	heads, err := r.fetch(ctx, Remote{URL: gitDir}, options, []string{"HEAD"})
	if err != nil && strings.Contains(err.Error(), "promisor remote") {
		// A partial clone has the files of its own commits, and of the one that they began from.
		own, _ := c.run(ctx, call{args: []string{"rev-list", "HEAD", "--not", "--remotes"}})
		depth := fmt.Sprint("--depth=", bytes.Count(own, []byte("\n"))+1)
		heads, err = r.fetch(ctx, Remote{URL: gitDir}, append(options, depth, "--no-tags"), []string{"HEAD"})
	}
	switch {
	case err == nil:
		return heads[0], nil
	case strings.Contains(err.Error(), "couldn't find remote ref"):
		return "", fmt.Errorf("%s has no commit yet", c.dir)
	case strings.Contains(err.Error(), "promisor remote"):
		return "", fmt.Errorf("%s is a partial clone that lacks files of its latest commits; clone it without --filter", c.dir)
	default:
		return "", err
	}
}

// exclusions returns pathspecs that leave out .env files, and the private paths that lie under root.
// Each is a pattern, by brackets or backslashes: git refuses a plain name that it also ignores.
func exclusions(root string, private []string) []string {
	const exclude = ":(top,exclude,glob)"
	specs := []string{exclude + "**/.en[v]", exclude + "**/.en[v].*"}
	for _, name := range private {
		absolute, _ := filepath.Abs(name)
		resolved, _ := filepath.EvalSymlinks(absolute) // What does not exist needs no pathspec.
		if resolved == root {
			return []string{exclude + "**"}
		}
		if inside, ok := strings.CutPrefix(resolved, root+"/"); ok {
			pattern := exclude + notSlash.ReplaceAllString(inside, `\$0`)
			specs = append(specs, pattern, pattern+"/**")
		}
	}
	return specs
}

var notSlash = regexp.MustCompile(`[^/]`)

// packFiles stages every file in a scratch index and object store. It returns
// their tree, and a pack of the objects in it that head lacks.
func packFiles(ctx context.Context, c runner, head string, excluded []string) (tree string, pack []byte, err error) {
	paths, err := c.text(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index", "--git-path", "objects")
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
	for _, args := range [][]string{{"add", "--update"}, append([]string{"add", "--all", "--", ":/"}, excluded...)} {
		if _, err := c.run(ctx, call{args: args, env: env}); err != nil {
			return "", nil, err
		}
	}
	if tree, err = trimNewline(c.run(ctx, call{args: []string{"write-tree"}, env: env})); err != nil {
		return "", nil, err
	}
	wanted := strings.NewReader(tree + "\n^" + head + "^{tree}\n")
	pack, err = c.run(ctx, call{args: []string{"pack-objects", "--revs", "--stdout", "--quiet"}, env: env, stdin: wanted})
	return tree, pack, err
}

// copyIndex keeps the file's time, by which git knows which of its entries may be out of date.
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
