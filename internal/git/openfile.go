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
	switch {
	case info.IsDir():
		entries, err := t.ReadDir(name)
		return &openDir{info, entries}, err
	case info.Size() > largeFile: // It is streamed, so as not to hold it in memory.
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(t.repo.CopyBlob(t.ctx, writer, info.(fileInfo).entry.ID)) }()
		return openFile{info, reader}, nil
	}
	data, err := t.ReadFile(name)
	return openFile{info, io.NopCloser(bytes.NewReader(data))}, err
}

type openFile struct {
	info fs.FileInfo
	io.ReadCloser
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }

type openDir struct {
	info   fs.FileInfo
	unread []fs.DirEntry
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (*openDir) Read([]byte) (int, error)     { return 0, errIsDir }
func (*openDir) Close() error                 { return nil }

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
