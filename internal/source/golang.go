package source

import (
	"fmt"
	"slices"
	"strings"
)

var golang = language{
	extensions:    ".go",
	checker:       "go",
	lineComments:  []string{"//"},
	blockComments: true,
	literal: func(s *scanner) kind {
		return s.quoted(doubleQuoted, singleQuoted, quoting{open: "`", shut: "`", raw: true, multiline: true})
	},
	directive: lazy(`^//(go:|line |export | ?\+build )`),
	prose:     goProse,
	functions: goFunctions,
	variables: goVariables,
	probe:     func(m marker) string { return fmt.Sprintf("%s(%d, %q);", m.id, m.index, m.path) },
	support:   goSupport,
	imports:   goImports,
}

// goProse spares cgo's preamble, which is the comments right above the import of "C".
func goProse(f *file, edits []edit) []edit {
	i := slices.IndexFunc(f.tokens, func(t token) bool { return t.text == `"C"` })
	if i < 0 || f.at(i-1) != "import" && !f.token(i).first {
		return edits
	}
	if f.at(i-1) == "import" {
		i--
	}
	return slices.DeleteFunc(edits, func(e edit) bool { return e.start >= f.token(i-1).end() && e.start < f.token(i).start })
}

func goFunctions(f *file) (functions []Function) {
	for i, t := range f.tokens {
		if t.text != "func" {
			continue
		}
		name := i + 1
		switch {
		case f.among(i-1, "= := :"):
			name = i - 2
		case t.depth > 0 || !t.first && f.at(i-1) != ";":
			continue
		case f.at(name) == "(":
			name = f.after(name)
		}
		body := f.seek(i+1, "{ , ; =")
		for n := 0; f.at(body) == "{" && f.among(body-1, "struct interface") && f.near(n); n++ {
			body = f.seek(f.after(body), "{ , ; =")
		}
		if f.isName(name) && f.at(body) == "{" && f.oneLine(i, body) {
			functions = append(functions, f.block(f.at(name), min(i, name), body, f.siteAfter(body)))
		}
	}
	return functions
}

// oneLine reports whether the tokens from first to last have no line break between them, except within brackets.
func (f *file) oneLine(first, last int) bool {
	for i := f.after(first); i <= last; i = f.after(i) {
		if f.token(i).first {
			return false
		}
	}
	return true
}

// goSupport keeps the helper in the file, where it shares the file's build constraints.
func goSupport(f *file, id string, probes int) []edit {
	return []edit{
		insert(f.token(1).end(), fmt.Sprintf(`; import (%[1]sAtomic "sync/atomic"; %[1]sSyscall "syscall")`, id)),
		insert(len(f.text), fmt.Sprintf(`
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

func goVariables(f *file) (names []string) {
	list := func(i int) {
		for ; f.isName(i); i += 2 {
			if names = append(names, f.at(i)); f.at(i+1) != "," || f.token(i+2).first {
				break
			}
		}
	}
	for i := 0; i < len(f.tokens); i = f.after(i) {
		if !f.among(i, "const var type") {
			continue
		}
		list(i + 1)
		for j := i + 2; f.at(i+1) == "(" && j < f.after(i+1); j = f.after(j) {
			if f.token(j).first || f.among(j-1, "( ;") {
				list(j)
			}
		}
	}
	return names
}

func goImports(f *file) (references []reference) {
	for i, t := range f.tokens {
		if f.among(i, "func var const type") {
			break
		}
		if t.kind == literal && strings.Contains(t.text, "/") {
			references = append(references, reference{line: t.line, goPackage: f.unquoted(i)})
		}
	}
	return references
}
