package git

import (
	"bytes"
	"io"
	"io/fs"
	"time"
)

func (t *treeFS) Open(name string) (fs.File, error) {
	info, err := t.Stat(name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		entries, err := t.ReadDir(name)
		if err != nil {
			return nil, err
		}
		return &openDir{opened{info}, entries}, nil
	}
	if info.Size() > largeFile {
		return t.stream(name, info)
	}
	data, err := t.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return openFile{opened{info}, bytes.NewReader(data)}, nil
}

// stream opens a file without holding it in memory.
func (t *treeFS) stream(name string, info fs.FileInfo) (fs.File, error) {
	entry, err := t.find(name, true)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(t.repo.CopyBlob(t.ctx, writer, entry.ID)) }()
	return streamedFile{opened{info}, reader}, nil
}

type streamedFile struct {
	opened
	*io.PipeReader
}

func (f streamedFile) Close() error { return f.PipeReader.Close() }

type opened struct{ info fs.FileInfo }

func (o opened) Stat() (fs.FileInfo, error) { return o.info, nil }
func (opened) Close() error                 { return nil }

type openFile struct {
	opened
	*bytes.Reader
}

type openDir struct {
	opened
	unread []fs.DirEntry
}

func (*openDir) Read([]byte) (int, error) { return 0, errIsDir }

func (d *openDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	entries := d.unread[:n]
	d.unread = d.unread[n:]
	return entries, nil
}

type fileInfo struct {
	tree  *treeFS
	entry Entry
}

func (i fileInfo) Name() string     { return i.entry.Path }
func (i fileInfo) IsDir() bool      { return i.entry.isDir() }
func (fileInfo) ModTime() time.Time { return time.Time{} }
func (fileInfo) Sys() any           { return nil }

func (i fileInfo) Mode() fs.FileMode {
	switch {
	case i.IsDir():
		return fs.ModeDir | 0o755
	case i.entry.Mode == ModeSymlink:
		return fs.ModeSymlink | 0o777
	case i.entry.Mode == ModeExecutable:
		return 0o755
	default:
		return 0o644
	}
}

// Size asks git only now, since listing a directory rarely needs it. It is 0 once the context has ended.
func (i fileInfo) Size() int64 {
	if i.IsDir() {
		return 0
	}
	size, _ := read(i.tree.ctx, i.tree.repo.objects, func(o objectReader) (int64, error) {
		_, size, err := o.lookUp("info", i.entry.ID)
		return size, err
	})
	return size
}
