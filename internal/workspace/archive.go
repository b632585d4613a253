package workspace

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/git"
)

// readFiles visits each of the paths, with its content if that is within maxSize. The content stays
// in the spool if visit says to keep it. It returns the paths that it could not read.
func (w *Workspace) readFiles(ctx context.Context, into *spool, paths []string, maxSize func(path string) int64, visit func(file) (keep bool)) (unread []string, err error) {
	pending := lo.Keyify(paths)
	for again := len(pending) > 0; again; {
		before := len(pending)
		if again, err = w.readArchive(ctx, into, pending, maxSize, visit); err != nil {
			return nil, err
		}
		again = again && len(pending) > 0 && len(pending) < before
	}
	return slices.Sorted(maps.Keys(pending)), nil
}

// readArchive takes the paths that it visits out of pending, and says whether another archive may hold more of them.
func (w *Workspace) readArchive(ctx context.Context, into *spool, pending map[string]struct{}, maxSize func(string) int64, visit func(file) bool) (again bool, err error) {
	reader, writer := io.Pipe()
	paths := pathList("./", slices.Sorted(maps.Keys(pending)))
	var sender sync.WaitGroup
	sender.Go(func() {
		_, err := w.callScript(ctx, "read_files", paths, writer)
		writer.CloseWithError(err)
	})
	defer sender.Wait()
	defer reader.Close() // This stops the command, if it has more to send.

	for archive := tar.NewReader(reader); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return again, nil
		} else if err != nil {
			return false, fmt.Errorf("reading files from the sandbox: %w", err)
		}
		found := file{Entry: git.Entry{Path: strings.TrimSuffix(strings.TrimPrefix(header.Name, "./"), "/"), Mode: modeOf(header)}}
		switch {
		case !lo.HasKey(pending, found.Path):
			return false, fmt.Errorf("the sandbox sent %q, which was not asked for", found.Path)
		case header.Typeflag == tar.TypeLink: // It comes with content once its twin is no longer asked for.
			again = true
			continue
		case header.Size > maxSize(found.Path):
			found.tooLarge = true
		case found.Mode == git.ModeSymlink:
			err = into.fill(&found, strings.NewReader(header.Linkname), int64(len(header.Linkname)))
		case found.Mode != git.ModeAbsent:
			err = into.fill(&found, archive, header.Size)
		}
		if err != nil {
			return false, fmt.Errorf("reading %q from the sandbox: %w", found.Path, err)
		}
		delete(pending, found.Path)
		if keep := visit(found); !keep && found.content != nil {
			into.forgetLast()
		}
		if found.tooLarge { // Starting again is quicker than reading past it.
			return true, nil
		}
	}
}

func modeOf(header *tar.Header) git.Mode {
	switch {
	case header.Typeflag == tar.TypeSymlink:
		return git.ModeSymlink
	case header.Typeflag != tar.TypeReg:
		return git.ModeAbsent
	case header.Mode&0o100 != 0:
		return git.ModeExecutable
	default:
		return git.ModeFile
	}
}
