package source

import (
	"crypto/sha256"
	"fmt"
)

// MarkDir is where, in a sandbox, a probe that is reached leaves an entry of
// any type, named Mark. The caller makes the directory. A process leaves each mark only once.
const MarkDir = "/tmp/agentfix-reached"

// Probe asks for a mark to be left when some code is reached.
type Probe struct {
	// Function is one that Functions found in the same text. Nil stands for the
	// file's top level, which is reached when the file is loaded.
	Function *Function
	// Mark is made of letters, digits, "_", "-" and ".".
	Mark string
}

// File is the content for a path.
type File struct{ Path, Text string }

// form is what a site can take.
type form uint8

const (
	nothing form = iota
	statement
	// prefix is code that makes, with the expression after it, an expression of the same value.
	prefix
)

// site is a place for a probe, and what must surround it there.
type site struct {
	form          form
	at            int
	before, after string
}

func (f *file) siteAfter(i int) site  { return site{form: statement, at: f.token(i).end(), before: " "} }
func (f *file) siteBefore(i int) site { return site{form: statement, at: f.token(i).start, after: " "} }
func (f *file) prefixOf(i int) site   { return site{form: prefix, at: f.token(i).start, after: " "} }

// marker is what a language needs to write one probe.
type marker struct {
	form form
	// path is the entry to make. It needs no escaping.
	path string
	// id is an identifier that is unique to the file, and index counts the file's probes.
	id    string
	index int
}

// name is an identifier that is unique to the probe.
func (m marker) name() string { return fmt.Sprintf("%s_%d", m.id, m.index) }

var validMark = lazy(`^\w[\w.-]*$`)

// Instrument returns the files to write so that the probes are in place, none
// if none is, and the marks of the probes that cannot be placed: at the top level
// of a compiled language, say, or in a function that the compiler may evaluate.
// The code behaves as before. Its lines keep their numbers, except in Python
// after a body that starts with a compound statement.
func Instrument(path, text string, probes []Probe) (files []File, unplaced []string) {
	f := parse(path, text)
	sites := map[Function]site{}
	var top site
	if f != nil {
		for _, function := range f.lang.functions(f) {
			sites[function] = function.entry
		}
		if f.lang.top != nil {
			top = f.lang.top(f)
		}
	}
	id := fmt.Sprintf("agentfix%.6x", sha256.Sum256([]byte(path)))
	var edits []edit
	for _, probe := range probes {
		where := top
		if probe.Function != nil {
			where = sites[*probe.Function]
		}
		if where.form == nothing || !validMark().MatchString(probe.Mark) {
			unplaced = append(unplaced, probe.Mark)
			continue
		}
		code := f.lang.probe(marker{form: where.form, path: MarkDir + "/" + probe.Mark, id: id, index: len(edits)})
		edits = append(edits, insert(where.at, where.before+code+where.after))
	}
	if len(edits) == 0 {
		return nil, unplaced
	}
	if f.lang.support != nil {
		edits = append(edits, f.lang.support(f, id, len(edits))...)
	}
	return []File{{path, apply(text, edits)}}, unplaced
}

// topBefore is the site before a file's token i, or on a new last line if there is no such token.
func (f *file) topBefore(i int) site {
	if i >= len(f.tokens) {
		return site{form: statement, at: len(f.text), before: "\n", after: "\n"}
	}
	return f.siteBefore(i)
}
