package source

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
	"github.com/agentfix/agentfix/internal/languages"
)

var (
	sourceRoots = []string{"", "src", "lib", "include", "app"}
	manifests   = languages.Globs(lang.ProjectRoot)

	// supportsTests matches the paths of what is neither test nor product: runners, their settings, stories and benchmarks.
	supportsTests = scan.Lazy(`(?i)(^|[/._-])((run|setup|self|unit)?test(s|ing|utils?|helpers?|setup|runner|lib)?|bench(es|marks?)?)([/._-]|$)|` +
		`(^|/)(run|all|check|ci)\.(ba)?sh$|^(docs?|examples?)/|` + languages.Pattern(lang.TestTooling))
	runsTests = scan.Lazy(`(?i)^_*(run_?|self_?)?tests?($|_)`)
)

// Imported returns those of candidates that product code imports, directly or
// through other files that look like tests. all is every path in files, and
// product code is what isTest rejects, less what only builds or runs tests.
// A file that defines tests is never returned, whoever imports it.
//
// It reads only files in the language and the project of a candidate, and none
// if every candidate defines tests.
func Imported(files fs.FS, all, candidates []string, isTest func(string) bool) []string {
	g := graph{files: files, all: all, exists: lo.Keyify(all), packages: map[*scan.Syntax]scan.PackageFinder{}}
	type scope struct {
		syntax *scan.Syntax
		dir    string
	}
	wanted, scopes := map[string]bool{}, map[scope]bool{}
	for _, name := range candidates {
		syntax := importingSyntax(name)
		if syntax != nil && lo.HasKey(g.exists, name) && !isTestOnly(syntax, name) && !holdsTests(syntax, name, g.read(name)) {
			wanted[name], scopes[scope{syntax, g.project(name, isTest)}] = true, true
		}
	}
	inScope := func(name string) bool {
		for s := range scopes {
			if strings.HasPrefix(name, s.dir) && (scan.HasWord(s.syntax.Extensions, path.Ext(name)) || s.syntax.Interpreters != "" && mayBeScript(name)) {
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

// importingSyntax returns the language whose files can import this one.
func importingSyntax(name string) *scan.Syntax {
	return lo.FindOrElse(syntaxes, nil, func(s *scan.Syntax) bool { return scan.HasWord(s.Extensions+" "+s.Importable, path.Ext(name)) })
}

func isTestOnly(syntax *scan.Syntax, name string) bool {
	return syntax.TestSuffix != "" && strings.HasSuffix(name, syntax.TestSuffix)
}

func mayBeScript(name string) bool {
	return path.Ext(name) == "" && scan.HasWord(". bin exe libexec", path.Base(path.Dir(name)))
}

func holdsTests(syntax *scan.Syntax, name, text string) bool {
	return syntax.HoldsTests != nil && syntax.HoldsTests().MatchString(text) && syntax.HoldsTests().MatchString(Code(name, text))
}

// graph resolves imports to the files of a repository.
type graph struct {
	files    fs.FS
	all      []string
	exists   map[string]struct{}
	packages map[*scan.Syntax]scan.PackageFinder
}

// read returns nothing for a file that cannot be read, which then imports nothing.
func (g *graph) read(name string) string {
	data, _ := fs.ReadFile(g.files, name)
	return string(data)
}

// project returns the prefix of the paths in the nearest project around a file that is not itself a fixture.
func (g *graph) project(name string, isTest func(string) bool) string {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if slices.ContainsFunc(manifests, func(manifest string) bool { return lo.HasKey(g.exists, dir+"/"+manifest) && !isTest(dir+"/"+manifest) }) {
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
	for _, r := range f.Syntax.Imports(f) {
		for _, target := range g.resolve(f.Syntax, name, r) {
			if !matters(target) {
				continue
			}
			if testLines == nil {
				testLines = linesForTests(f)
			}
			if !testLines[r.Line] {
				found = append(found, target)
			}
		}
	}
	return lang.Distinct(found)
}

// linesForTests marks the lines of a file that are there to define or run tests.
func linesForTests(f *scan.File) []bool {
	lines := slices.Repeat([]bool{holdsTests(f.Syntax, f.Path, f.Text)}, len(f.LineStarts)+1)
	for _, function := range f.Syntax.Functions(f) {
		if runsTests().MatchString(function.Name) && !lines[function.End] {
			for line := function.Start; line <= function.End; line++ {
				lines[line] = true
			}
		}
	}
	return lines
}

func (g *graph) resolve(syntax *scan.Syntax, importer string, r scan.Reference) []string {
	if r.Package != "" {
		if g.packages[syntax] == nil {
			g.packages[syntax] = syntax.Packages(g.all, g.read)
		}
		return g.packages[syntax](importer, r.Package)
	}
	roots := sourceRoots
	if r.Relative {
		roots = roots[:1]
	}
	for dir := path.Dir(importer); ; dir = path.Dir(dir) {
		for _, root := range roots {
			for _, name := range r.Paths {
				if target := path.Join(dir, root, name); lo.HasKey(g.exists, target) {
					return []string{target}
				}
			}
		}
		if r.Relative || dir == "." || dir == "/" {
			return nil
		}
	}
}
