package ecosystem

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/config"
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

// sideDirs hold manifests that are not part of what the repository ships.
var sideDirs = []string{
	"bench", "benches", "benchmark", "benchmarks", "demo", "demos", "doc", "docs", "e2e", "example", "examples",
	"fixtures", "fuzz", "sample", "samples", "template", "templates", "test", "tests", "website",
}

// tree is a repository's files, listed once.
type tree struct {
	files fs.FS
	paths []string // sorted
	// names holds the base name of each path, since every search goes through them all.
	names []string
}

func newTree(files fs.FS) (*tree, error) {
	paths, err := listPaths(files)
	if err != nil {
		return nil, err
	}
	slices.Sort(paths)
	names := make([]string, len(paths))
	for i, file := range paths {
		names[i] = path.Base(file)
	}
	return &tree{files: files, paths: paths, names: names}, nil
}

func listPaths(files fs.FS) ([]string, error) {
	// Git lists a large tree far faster than it can be walked.
	if lister, ok := files.(interface{ Paths() ([]string, error) }); ok {
		return lister.Paths()
	}
	var paths []string
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, name)
		}
		return err
	})
	return paths, err
}

func (t *tree) has(dir, name string) bool {
	_, found := slices.BinarySearch(t.paths, path.Join(dir, name))
	return found
}

// existing returns the full paths of those names that dir holds.
func (t *tree) existing(dir string, names ...string) []string {
	var found []string
	for _, name := range names {
		if t.has(dir, name) {
			found = append(found, path.Join(dir, name))
		}
	}
	return found
}

// text returns a file's content. A file that cannot be read counts as empty,
// which leaves the complaint to the tool that owns it.
func (t *tree) text(dir, name string) string {
	if !t.has(dir, name) {
		return ""
	}
	file, err := t.files.Open(path.Join(dir, name))
	if err != nil {
		return ""
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxRead))
	if err != nil {
		return ""
	}
	return config.Text(data)
}

// joined returns the content of several files, for searching.
func (t *tree) joined(paths []string) string {
	var all strings.Builder
	for _, file := range paths {
		all.WriteString(t.text(".", file) + "\n")
	}
	return all.String()
}

// sample returns the content of the first few files.
func (t *tree) sample(paths []string) string {
	return t.joined(paths[:min(len(paths), maxSampled)])
}

// hasDir reports whether a directory holds any file of the repository's own.
func (t *tree) hasDir(dir string) bool {
	return len(t.find(dir, func(string) bool { return true })) > 0
}

// program returns the command that runs a script of the repository, which may
// have been committed without its executable bit.
func (t *tree) program(dir, name string) string {
	if info, err := fs.Stat(t.files, path.Join(dir, name)); err == nil && info.Mode()&0o100 != 0 {
		return quote("./" + name)
	}
	return "bash " + quote("./"+name)
}

// find returns the repository's own files below dir whose base name matches.
func (t *tree) find(dir string, match func(name string) bool) []string {
	start := 0
	if dir != "." {
		start, _ = slices.BinarySearch(t.paths, dir+"/")
	}
	var found []string
	for i, file := range t.paths[start:] {
		if !within(dir, file) {
			break
		}
		if match(t.names[start+i]) && !inAnyDir(file, isForeign) {
			found = append(found, file)
		}
	}
	return found
}

// projectDirs returns the directories that hold one of the manifests, outermost first.
func (t *tree) projectDirs(manifests ...string) []string {
	var dirs []string
	for _, file := range t.find(".", named(manifests...)) {
		if strings.Count(file, "/") <= maxProjectDepth && !inAnyDir(file, named(sideDirs...)) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	slices.Sort(dirs)
	if root := slices.Index(dirs, "."); root > 0 {
		dirs = append([]string{"."}, slices.DeleteFunc(dirs, named("."))...)
	}
	return slices.Compact(dirs)
}

// outermost drops the directories that lie within an earlier one.
func outermost(dirs []string) []string {
	var outer []string
	for _, dir := range dirs {
		if !withinAny(outer, dir) {
			outer = append(outer, dir)
		}
	}
	return outer
}

func named(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func isForeign(dir string) bool {
	return strings.HasPrefix(dir, ".") || strings.HasPrefix(dir, "_") && dir != "__tests__" || slices.Contains(foreignDirs, dir)
}

// inAnyDir reports whether the name of some directory above file matches.
func inAnyDir(file string, match func(dir string) bool) bool {
	for dir, rest, nested := strings.Cut(file, "/"); nested; dir, rest, nested = strings.Cut(rest, "/") {
		if match(dir) {
			return true
		}
	}
	return false
}

func within(dir, file string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

func withinAny(dirs []string, file string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, file) })
}

// relative returns the path of a file from a directory that holds it.
func relative(dir, file string) string {
	return strings.TrimPrefix(file, dir+"/")
}
