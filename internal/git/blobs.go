package git

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // See BlobHash.
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/samber/lo"
)

// largeFile is the size above which git streams a file, and a diff takes it for binary.
const largeFile = 8 << 20

// Content is a file's content, to be read once.
type Content struct {
	io.Reader
	Size int64
}

// WriteBlobs stores the contents byte for byte and returns their ids.
func (r *Repo) WriteBlobs(ctx context.Context, contents [][]byte) ([]string, error) {
	return r.StreamBlobs(ctx, lo.Map(contents, func(content []byte, _ int) Content { return Content{bytes.NewReader(content), int64(len(content))} }))
}

// StreamBlobs is WriteBlobs for content that need not be in memory.
func (r *Repo) StreamBlobs(ctx context.Context, contents []Content) ([]string, error) {
	if len(contents) == 0 {
		return nil, nil
	}
	var stream []io.Reader
	for _, content := range contents {
		head := fmt.Sprintf("blob\nmark :1\ndata %d\n", content.Size)
		stream = append(stream, strings.NewReader(head), content, strings.NewReader("\nget-mark :1\n"))
	}
	out, err := r.git.run(ctx, call{args: []string{"fast-import", "--quiet"}, stdin: io.MultiReader(stream...)})
	return strings.Fields(string(out)), err
}

// BlobHash returns a hash whose sum, once content of that size is written to it, is git's id for that content.
func BlobHash(size int64) hash.Hash {
	sum := sha1.New() //nolint:gosec // It is git's name for the content.
	fmt.Fprintf(sum, "blob %d\x00", size)
	return sum
}

// BlobID returns the id that WriteBlobs would give the content.
func BlobID(content []byte) string {
	sum := BlobHash(int64(len(content)))
	sum.Write(content)
	return hex.EncodeToString(sum.Sum(nil))
}

// CopyBlob writes out the content of a file, or the target of a symlink, by its id.
func (r *Repo) CopyBlob(ctx context.Context, to io.Writer, id string) error {
	return r.git.runTo(ctx, to, call{args: []string{"cat-file", "blob", "--end-of-options", id}})
}

// Blob returns the content of a file, or the target of a symlink, by its id.
func (r *Repo) Blob(ctx context.Context, id string) ([]byte, error) {
	return r.git.runLarge(ctx, call{args: []string{"cat-file", "blob", "--end-of-options", id}})
}
