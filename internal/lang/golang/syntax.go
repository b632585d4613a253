package golang

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed check.bash
var check string

var goSyntax = scan.Syntax{
	Extensions:    ".go",
	Checker:       "go",
	Check:         check,
	LineComments:  []string{"//"},
	BlockComments: true,
	Literal: func(s *scan.Scanner) scan.Kind {
		return s.Quoted(scan.DoubleQuoted, scan.SingleQuoted, scan.Quoting{Open: "`", Close: "`", Raw: true, Multiline: true})
	},
	Directive:    scan.Lazy(`^//(go:|line |export | ?\+build )`),
	FixErasures:  keepCgoPreamble,
	Functions:    goFunctions,
	Variables:    goVariables,
	Probe:        func(m scan.Marker) string { return fmt.Sprintf("%s(%d, %q);", m.ID, m.Index, m.Path) },
	ProbeSupport: goSupport,
	Imports:      goImports,
	Packages:     goPackages,
	TestSuffix:   "_test.go",
}

// keepCgoPreamble spares cgo's preamble, which is the comments right above the import of "C".
func keepCgoPreamble(f *scan.File, edits []scan.Edit) []scan.Edit {
	i := slices.IndexFunc(f.Tokens, func(t scan.Token) bool { return t.Text == `"C"` })
	if i < 0 || f.At(i-1) != "import" && !f.Token(i).First {
		return edits
	}
	if f.At(i-1) == "import" {
		i--
	}
	return slices.DeleteFunc(edits, func(e scan.Edit) bool { return e.Start >= f.Token(i-1).End() && e.Start < f.Token(i).Start })
}

func goFunctions(f *scan.File) (functions []scan.Function) {
	for i, t := range f.Tokens {
		if t.Text != "func" {
			continue
		}
		name := i + 1
		switch {
		case f.OneOf(i-1, "= := :"):
			name = i - 2
		case t.Depth > 0 || !t.First && f.At(i-1) != ";":
			continue
		case f.At(name) == "(":
			name = f.After(name)
		}
		body := f.Seek(i+1, "{ , ; =")
		for n := 0; f.At(body) == "{" && f.OneOf(body-1, "struct interface") && f.MaySearch(n); n++ {
			body = f.Seek(f.After(body), "{ , ; =")
		}
		if f.IsName(name) && f.At(body) == "{" && onOneLine(f, i, body) {
			functions = append(functions, f.Block(f.At(name), min(i, name), body, f.SiteAfter(body)))
		}
	}
	return functions
}

// onOneLine reports whether the tokens from first to last have no line break between them, except within brackets.
func onOneLine(f *scan.File, first, last int) bool {
	for i := f.After(first); i <= last; i = f.After(i) {
		if f.Token(i).First {
			return false
		}
	}
	return true
}

// goSupport keeps the helper in the file, where it shares the file's build constraints.
func goSupport(f *scan.File, id string, probes int) []scan.Edit {
	return []scan.Edit{
		scan.Insert(f.Token(1).End(), fmt.Sprintf(`; import (%[1]sAtomic "sync/atomic"; %[1]sSyscall "syscall")`, id)),
		scan.Insert(len(f.Text), fmt.Sprintf(`
var %[1]sSeen [%[2]d]uint32

func %[1]s(i int, mark string) {
	if %[1]sAtomic.LoadUint32(&%[1]sSeen[i]) == 0 {
		_ = %[1]sSyscall.Mkdir(mark, 0755)
		%[1]sAtomic.StoreUint32(&%[1]sSeen[i], 1)
	}
}
`, id, probes)),
	}
}

func goVariables(f *scan.File) (names []string) {
	list := func(i int) {
		for ; f.IsName(i); i += 2 {
			if names = append(names, f.At(i)); f.At(i+1) != "," || f.Token(i+2).First {
				break
			}
		}
	}
	for i := 0; i < len(f.Tokens); i = f.After(i) {
		if !f.OneOf(i, "const var type") {
			continue
		}
		list(i + 1)
		for j := i + 2; f.At(i+1) == "(" && j < f.After(i+1); j = f.After(j) {
			if f.Token(j).First || f.OneOf(j-1, "( ;") {
				list(j)
			}
		}
	}
	return names
}

func goImports(f *scan.File) (references []scan.Reference) {
	for i, t := range f.Tokens {
		if f.OneOf(i, "func var const type") {
			break
		}
		if t.Kind == scan.Literal && strings.Contains(t.Text, "/") {
			references = append(references, scan.Reference{Line: t.Line, Package: f.Unquoted(i)})
		}
	}
	return references
}

var goModule = scan.Lazy(`(?m)^module\s+"?([^\s"]+)`)

// goPackages finds the packages of the importer's own module.
func goPackages(paths []string, read func(string) string) scan.PackageFinder {
	// files holds the Go files in each directory, and modules the path of the module that starts in one.
	files, modules := map[string][]string{}, map[string]func() []string{}
	for _, file := range paths {
		if dir := path.Dir(file); path.Base(file) == "go.mod" {
			modules[dir] = sync.OnceValue(func() []string { return goModule().FindStringSubmatch(read(file)) })
		} else if strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
			files[dir] = append(files[dir], file)
		}
	}
	return func(importer, name string) []string {
		dir := path.Dir(importer)
		for modules[dir] == nil && dir != "." && dir != "/" {
			dir = path.Dir(dir)
		}
		if modules[dir] == nil || modules[dir]() == nil {
			return nil
		}
		if rest, ok := strings.CutPrefix(name, modules[dir]()[1]+"/"); ok {
			return files[path.Join(dir, rest)]
		}
		return nil
	}
}
