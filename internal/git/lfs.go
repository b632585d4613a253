package git

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxPointerSize is Git LFS's own bound on a pointer.
const maxPointerSize = 1024

// LFSObject names content that Git LFS stores.
type LFSObject struct {
	// OID is its SHA-256.
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

// LFSFile is a file for which a tree holds only a pointer.
type LFSFile struct {
	Entry
	LFSObject
}

var lfsPointer = regexp.MustCompile(`^version https://\S+/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,15})\s*$`)

// UsesLFS reports whether the text of a .gitattributes file gives any path to Git LFS.
func UsesLFS(attributes []byte) bool { return bytes.Contains(attributes, []byte("filter=lfs")) }

// LFSFiles lists the pointers of a tree or commit.
func (r *Repo) LFSFiles(ctx context.Context, rev string) ([]LFSFile, error) {
	files, err := r.Files(ctx, rev)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	paths, err := files.Paths()
	if err != nil || !slices.ContainsFunc(paths, func(name string) bool {
		if path.Base(name) != ".gitattributes" {
			return false
		}
		attributes, _ := files.ReadFile(name) // Git passes over one that it cannot read, too.
		return UsesLFS(attributes)
	}) {
		return nil, err
	}
	filters, err := r.Attribute(ctx, files.Tree(), "filter", paths)
	if err != nil {
		return nil, err
	}
	var found []LFSFile
	for _, name := range paths {
		if filters[name] != "lfs" {
			continue
		}
		file, ok, err := readPointer(files, name)
		if err != nil {
			return nil, err
		}
		if ok {
			found = append(found, file)
		}
	}
	return found, nil
}

// readPointer is not ok for a file that was committed whole, in spite of its attributes.
func readPointer(files FS, name string) (file LFSFile, ok bool, err error) {
	if file.Entry, err = files.Entry(name); err != nil || !file.Mode.Regular() {
		return file, false, err
	}
	if info, err := files.Stat(name); err != nil || info.Size() > maxPointerSize {
		return file, false, err
	}
	text, err := files.ReadFile(name)
	fields := lfsPointer.FindStringSubmatch(string(text))
	if fields == nil {
		return file, false, err
	}
	file.OID = fields[1]
	file.Size, err = strconv.ParseInt(fields[2], 10, 64)
	return file, true, err
}

// LFSDir holds the repository's Git LFS objects, laid out as Git LFS does. It exists once there is one.
func (r *Repo) LFSDir() string { return filepath.Join(r.Dir, "lfs") }

func (o LFSObject) pathIn(lfsDir string) string {
	return filepath.Join(lfsDir, "objects", o.OID[:2], o.OID[2:4], o.OID)
}

// HasLFS reports whether the repository holds the object.
func (r *Repo) HasLFS(object LFSObject) bool {
	info, err := os.Stat(object.pathIn(r.LFSDir()))
	return err == nil && info.Size() == object.Size
}

var errWrongContent = errors.New("what arrived does not match its pointer")

// storeLFS keeps content only if it is the object, and reads no more than that takes to tell.
func (r *Repo) storeLFS(object LFSObject, content io.Reader) error {
	target := object.pathIn(r.LFSDir())
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	partial, err := os.CreateTemp(r.LFSDir(), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(partial, sum), io.LimitReader(content, object.Size+1))
	// Sandboxes read it as another user, whatever our umask is.
	err = errors.Join(err, partial.Chmod(0o644), partial.Close())
	for dir := filepath.Dir(target); strings.HasPrefix(dir, r.LFSDir()); dir = filepath.Dir(dir) {
		err = errors.Join(err, os.Chmod(dir, 0o755)) //nolint:gosec // As above.
	}
	switch {
	case err != nil:
		return err
	case size != object.Size || hex.EncodeToString(sum.Sum(nil)) != object.OID:
		return errWrongContent
	}
	return os.Rename(partial.Name(), target)
}

// ImportLFS copies what it can of the files' content from a person's own checkout: from its Git LFS objects, or else its files.
func (r *Repo) ImportLFS(ctx context.Context, checkoutDir string, files []LFSFile) error {
	c := workingCopy(checkoutDir)
	gitDir, err := c.text(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	storage, err := c.text(ctx, "config", "--type=path", "--default=lfs", "--get", "lfs.storage")
	if err != nil {
		return err
	}
	if !filepath.IsAbs(storage) {
		storage = filepath.Join(gitDir, storage)
	}
	for _, file := range files {
		for _, source := range []string{file.pathIn(storage), filepath.Join(checkoutDir, file.Path)} {
			if info, err := os.Stat(source); err != nil || !info.Mode().IsRegular() || info.Size() != file.Size || r.HasLFS(file.LFSObject) {
				continue
			}
			if content, err := os.Open(source); err == nil {
				_, _ = r.storeLFS(file.LFSObject, content), content.Close() // HasLFS tells the caller.
			}
		}
	}
	return ctx.Err()
}

// ExportLFS puts content in place of the pointers that Export has written into dir.
// It returns the objects that the repository lacks, whose pointers stay.
func (r *Repo) ExportLFS(files []LFSFile, dir string) (lacking []LFSObject, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, file := range files {
		if !r.HasLFS(file.LFSObject) {
			lacking = append(lacking, file.LFSObject)
		} else if err := r.exportLFS(file, root); err != nil {
			return nil, fmt.Errorf("writing the content of %q: %w", file.Path, err)
		}
	}
	return lacking, nil
}

func (r *Repo) exportLFS(file LFSFile, root *os.Root) error {
	content, err := os.Open(file.pathIn(r.LFSDir()))
	if err != nil {
		return err
	}
	defer content.Close()
	target, err := root.OpenFile(file.Path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	return errors.Join(err, target.Close())
}
