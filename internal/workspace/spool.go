package workspace

import (
	"bytes"
	"encoding/hex"
	"io"
	"os"

	"github.com/agentfix/agentfix/internal/git"
)

// maxHeld is how much content a spool keeps in memory.
const maxHeld = 2 << 20

// file is a path as the sandbox has it.
type file struct {
	// Mode is ModeAbsent for what git cannot store, such as a pipe.
	git.Entry
	size int64
	// tooLarge means that the content was not read, so that ID and what follows are not set.
	tooLarge bool
	stats    git.TextStats
	content  io.ReaderAt
}

func (f file) open() *io.SectionReader {
	if f.content == nil {
		return io.NewSectionReader(bytes.NewReader(nil), 0, 0)
	}
	return io.NewSectionReader(f.content, 0, f.size)
}

// head returns the first bytes.
func (f file) head(most int64) []byte {
	head, _ := io.ReadAll(io.LimitReader(f.open(), most)) // A failure of the disk shows when the file is stored.
	return head
}

func (f file) forGit() git.Content { return git.Content{Reader: f.open(), Size: f.size} }

// spool holds the content of files until it is closed: a little in memory, and the rest on disk.
type spool struct {
	dir  string
	held int64
	disk *os.File
	// end is where the content on disk ends, and kept where it did before the last fill.
	end, kept int64
}

// fill gives f its content, and what follows from it.
func (s *spool) fill(f *file, content io.Reader, size int64) error {
	sum := git.BlobHash(size)
	f.size, f.stats, s.kept = size, git.TextStats{}, s.end
	content = io.TeeReader(content, io.MultiWriter(sum, &f.stats))
	if s.held+size <= maxHeld {
		data := make([]byte, size)
		if _, err := io.ReadFull(content, data); err != nil {
			return err
		}
		f.content, s.held = bytes.NewReader(data), s.held+size
	} else {
		if err := s.openDisk(); err != nil {
			return err
		}
		if _, err := io.CopyN(io.NewOffsetWriter(s.disk, s.end), content, size); err != nil {
			return err
		}
		f.content, s.end = io.NewSectionReader(s.disk, s.end, size), s.end+size
	}
	f.ID = hex.EncodeToString(sum.Sum(nil))
	return nil
}

// forgetLast lets the next file take the room of the last.
func (s *spool) forgetLast() { s.end = s.kept }

func (s *spool) openDisk() (err error) {
	if s.disk != nil {
		return nil
	}
	if s.disk, err = os.CreateTemp(s.dir, "spool-"); err != nil {
		return err
	}
	return os.Remove(s.disk.Name())
}

func (s *spool) close() {
	if s.disk != nil {
		_ = s.disk.Close() // Nothing more is read from it.
	}
}
