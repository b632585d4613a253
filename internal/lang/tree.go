package lang

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	// maxProjectDepth is how many directories down a project is looked for.
	maxProjectDepth = 4
	// maxRead is how much of one file detection reads.
	maxRead = 1 << 20
	// maxSampled is how many files of a kind are read to learn what they are like.
	maxSampled = 40
)

// foreignDirs hold other people's code or build output.
var foreignDirs = []string{"node_modules", "vendor", "third_party", "third-party", "site-packages", "venv", "testdata"}

// auxiliaryDirs hold manifests that are not part of what the repository ships.
var auxiliaryDirs = []string{
	"bench", "benches", "benchmark", "benchmarks", "demo", "demos", "doc", "docs", "e2e", "example", "examples",
	"fixtures", "fuzz", "sample", "samples", "template", "templates", "test", "tests", "website",
}

// Tree is a repository's files, as detection reads them.
type Tree struct {
	Files fs.FS
	// Paths lists all the files, sorted.
	Paths []string
	// Decode turns a file's bytes into UTF-8 with LF line endings.
	Decode func([]byte) string
	// IsTest reports whether a file is a test by convention.
	IsTest func(file string) bool
	// Dir and Home are where a sandbox has the repository and its home directory.
	Dir, Home string

	// names holds the base name of each path, since every search goes through them all.
	names []string
}

// Sub returns the tree below a directory, or nil if that holds no file.
func (t *Tree) Sub(dir string) *Tree {
	files, err := fs.Sub(t.Files, dir)
	below := &Tree{Files: files, Decode: t.Decode, IsTest: t.IsTest, Dir: path.Join(t.Dir, dir), Home: t.Home}
	for _, file := range t.Paths {
		if name, inside := strings.CutPrefix(file, dir+"/"); inside {
			below.Paths = append(below.Paths, name)
		}
	}
	if err != nil || below.Paths == nil {
		return nil
	}
	return below
}

// Has reports whether dir holds the file.
func (t *Tree) Has(dir, name string) bool {
	_, found := slices.BinarySearch(t.Paths, path.Join(dir, name))
	return found
}

// Existing returns the full paths of those names that dir holds.
func (t *Tree) Existing(dir string, names ...string) []string {
	var found []string
	for _, name := range names {
		if t.Has(dir, name) {
			found = append(found, path.Join(dir, name))
		}
	}
	return found
}

// Text returns a file's content. A file that cannot be read counts as empty,
// which leaves the complaint to the tool that owns it.
func (t *Tree) Text(dir, name string) string {
	if !t.Has(dir, name) {
		return ""
	}
	file, err := t.Files.Open(path.Join(dir, name))
	if err != nil {
		return ""
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxRead))
	if err != nil {
		return ""
	}
	return t.Decode(data)
}

// Concat returns the content of several files, for searching.
func (t *Tree) Concat(paths []string) string {
	var all strings.Builder
	for _, file := range paths {
		all.WriteString(t.Text(".", file) + "\n")
	}
	return all.String()
}

// Sample returns the content of the first few files.
func (t *Tree) Sample(paths []string) string {
	return t.Concat(paths[:min(len(paths), maxSampled)])
}

// HasDir reports whether a directory holds any file of the repository's own.
func (t *Tree) HasDir(dir string) bool {
	return len(t.Find(dir, func(string) bool { return true })) > 0
}

// ScriptCommand returns the command that runs a script of the repository, which may
// have been committed without its executable bit.
func (t *Tree) ScriptCommand(dir, name string) string {
	if info, err := fs.Stat(t.Files, path.Join(dir, name)); err == nil && info.Mode()&0o100 != 0 {
		return Quote("./" + name)
	}
	return "bash " + Quote("./"+name)
}

// Find returns the repository's own files below dir whose base name matches.
func (t *Tree) Find(dir string, match func(name string) bool) []string {
	for _, file := range t.Paths[len(t.names):] {
		t.names = append(t.names, path.Base(file))
	}
	start := 0
	if dir != "." {
		start, _ = slices.BinarySearch(t.Paths, dir+"/")
	}
	var found []string
	for i, file := range t.Paths[start:] {
		if !Within(dir, file) {
			break
		}
		if match(t.names[start+i]) && !InAnyDir(file, isForeign) {
			found = append(found, file)
		}
	}
	return found
}

// ProjectDirs returns the directories that hold one of the manifests, outermost first.
func (t *Tree) ProjectDirs(manifests ...string) []string {
	var dirs []string
	for _, file := range t.Find(".", Named(manifests...)) {
		if strings.Count(file, "/") <= maxProjectDepth && !InAnyDir(file, Named(auxiliaryDirs...)) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	slices.Sort(dirs)
	if root := slices.Index(dirs, "."); root > 0 {
		dirs = append([]string{"."}, slices.DeleteFunc(dirs, Named("."))...)
	}
	return slices.Compact(dirs)
}

// Outermost drops the directories that lie within an earlier one.
func Outermost(dirs []string) []string {
	var outer []string
	for _, dir := range dirs {
		if !WithinAny(outer, dir) {
			outer = append(outer, dir)
		}
	}
	return outer
}

// Named returns a matcher for the names.
func Named(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func isForeign(dir string) bool {
	return strings.HasPrefix(dir, ".") || strings.HasPrefix(dir, "_") && dir != "__tests__" || slices.Contains(foreignDirs, dir)
}

// InAnyDir reports whether the name of some directory above file matches.
func InAnyDir(file string, match func(dir string) bool) bool {
	for dir, rest, nested := strings.Cut(file, "/"); nested; dir, rest, nested = strings.Cut(rest, "/") {
		if match(dir) {
			return true
		}
	}
	return false
}

// Within reports whether file is dir or lies below it.
func Within(dir, file string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

// WithinAny is Within for any of the dirs.
func WithinAny(dirs []string, file string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, file) })
}

// Relative returns the path of a file from a directory that holds it.
func Relative(dir, file string) string {
	return strings.TrimPrefix(file, dir+"/")
}
