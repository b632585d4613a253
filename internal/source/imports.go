package source

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/ecosystem"
)

// maxPath bounds the length of what is taken for the name of an imported file.
const maxPath = 300

// reference is one import.
type reference struct {
	line int
	// paths are the files that it may stand for, best first.
	paths []string
	// relative says that paths start at the importer's directory. Otherwise they
	// start at any directory above the importer, or at a usual source root in one.
	relative bool
	// goPackage is set instead of paths for an import of Go's.
	goPackage string
}

var (
	sourceRoots = []string{"", "src", "lib", "include", "app"}
	manifests   = []string{"go.mod", "package.json", "pyproject.toml", "setup.py", "Cargo.toml", "pom.xml", "Gemfile", "composer.json"}

	// supportsTests matches the paths of what is neither test nor product: runners, their settings, stories and benchmarks.
	supportsTests = lazy(`(?i)(^|[/._-])((run|setup|self|unit)?test(s|ing|utils?|helpers?|setup|runner|lib)?|jest|vitest|cypress|stories|storybook|bench(es|marks?)?)([/._-]|$)|` +
		`\.(config|conf)\.[cm]?[jt]s$|(^|/)(run|all|check|ci)\.(ba)?sh$|^(docs?|examples?)/`)
	runsTests = lazy(`(?i)^_*(run_?|self_?)?tests?($|_)`)
)

// Imported returns those of candidates that product code imports, directly or
// through other files that look like tests. all is every path in files, and
// product code is what isTest rejects, less what only builds or runs tests.
// A file that defines tests is never returned, whoever imports it.
//
// It reads only files in the language and the project of a candidate, and none
// if every candidate defines tests.
func Imported(files fs.FS, all, candidates []string, isTest func(string) bool) []string {
	g := graph{files: files, all: all, exists: make(map[string]bool, len(all)), modules: map[string]string{}}
	for _, name := range all {
		g.exists[name] = true
	}
	type scope struct {
		lang *language
		dir  string
	}
	wanted, scopes := map[string]bool{}, map[scope]bool{}
	for _, name := range candidates {
		lang := importerOf(name)
		if lang != nil && g.exists[name] && !strings.HasSuffix(name, "_test.go") && !holdsTests(lang, name, g.read(name)) {
			wanted[name], scopes[scope{lang, g.project(name, isTest)}] = true, true
		}
	}
	inScope := func(name string) bool {
		for s := range scopes {
			if strings.HasPrefix(name, s.dir) && (hasWord(s.lang.extensions, path.Ext(name)) || s.lang.interpreters != "" && mayBeScript(name)) {
				return true
			}
		}
		return false
	}

	reached := map[string]bool{}
	missing := len(wanted)
	for _, root := range all {
		if missing == 0 {
			break
		}
		if !inScope(root) || isTest(root) || supportsTests().MatchString(root) || ecosystem.IsBuildFile(root) {
			continue
		}
		for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
			for _, name := range g.imports(queue[0], func(name string) bool { return !reached[name] && (wanted[name] || isTest(name)) }) {
				if reached[name] = true; wanted[name] {
					missing--
				}
				queue = append(queue, name)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(name string) bool { return !wanted[name] || !reached[name] })
}

// importerOf returns the language whose files can import this one.
func importerOf(name string) *language {
	for _, lang := range languages {
		if hasWord(lang.extensions+" "+lang.importable, path.Ext(name)) {
			return lang
		}
	}
	return nil
}

func mayBeScript(name string) bool {
	return path.Ext(name) == "" && hasWord(". bin exe libexec", path.Base(path.Dir(name)))
}

func holdsTests(lang *language, name, text string) bool {
	return lang.holdsTests != nil && lang.holdsTests().MatchString(text) && lang.holdsTests().MatchString(Code(name, text))
}

// graph resolves imports to the files of a repository.
type graph struct {
	files  fs.FS
	all    []string
	exists map[string]bool
	// modules holds the module path in each go.mod that was read, and packages the Go files in each directory.
	modules  map[string]string
	packages map[string][]string
}

// read returns nothing for a file that cannot be read, which then imports nothing.
func (g *graph) read(name string) string {
	data, _ := fs.ReadFile(g.files, name)
	return string(data)
}

// project returns the prefix of the paths in the nearest project around a file that is not itself a fixture.
func (g *graph) project(name string, isTest func(string) bool) string {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if slices.ContainsFunc(manifests, func(manifest string) bool { return g.exists[dir+"/"+manifest] && !isTest(dir+"/"+manifest) }) {
			return dir + "/"
		}
	}
	return ""
}

// imports lists the files that matter among those which a file imports for more than its tests.
func (g *graph) imports(name string, matters func(string) bool) (found []string) {
	f := parse(name, g.read(name))
	if f == nil {
		return nil
	}
	var testLines []bool
	for _, r := range f.lang.imports(f) {
		for _, target := range g.resolve(name, r) {
			if !matters(target) {
				continue
			}
			if testLines == nil {
				testLines = linesForTests(f)
			}
			if !testLines[r.line] {
				found = append(found, target)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// linesForTests marks the lines of a file that are there to define or run tests.
func linesForTests(f *file) []bool {
	lines := make([]bool, len(f.lineStarts)+1)
	everything := holdsTests(f.lang, f.path, f.text)
	for i := range lines {
		lines[i] = everything
	}
	for _, function := range f.lang.functions(f) {
		if runsTests().MatchString(function.Name) && !lines[function.End] {
			for line := function.Start; line <= function.End; line++ {
				lines[line] = true
			}
		}
	}
	return lines
}

func (g *graph) resolve(importer string, r reference) []string {
	if r.goPackage != "" {
		return g.goPackage(importer, r.goPackage)
	}
	roots := sourceRoots
	if r.relative {
		roots = roots[:1]
	}
	for dir := path.Dir(importer); ; dir = path.Dir(dir) {
		for _, root := range roots {
			for _, name := range r.paths {
				if target := path.Join(dir, root, name); g.exists[target] {
					return []string{target}
				}
			}
		}
		if r.relative || dir == "." || dir == "/" {
			return nil
		}
	}
}

var goModule = lazy(`(?m)^module\s+"?([^\s"]+)`)

func (g *graph) goPackage(importer, name string) []string {
	if g.packages == nil {
		g.packages = map[string][]string{}
		for _, file := range g.all {
			if strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
				g.packages[path.Dir(file)] = append(g.packages[path.Dir(file)], file)
			}
		}
	}
	dir := path.Dir(importer)
	for !g.exists[path.Join(dir, "go.mod")] && dir != "." && dir != "/" {
		dir = path.Dir(dir)
	}
	if _, known := g.modules[dir]; !known {
		g.modules[dir] = ""
		if m := goModule().FindStringSubmatch(g.read(path.Join(dir, "go.mod"))); m != nil {
			g.modules[dir] = m[1]
		}
	}
	if rest, ok := strings.CutPrefix(name, g.modules[dir]+"/"); ok {
		return g.packages[path.Join(dir, rest)]
	}
	return nil
}
