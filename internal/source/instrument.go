package source

import (
	"crypto/sha256"
	"fmt"

	"github.com/agentfix/agentfix/internal/lang/scan"
)

// MarkDir is where, in a sandbox, a probe that is reached leaves an entry of
// any type, named Mark. The caller makes the directory. A process leaves each mark only once.
const MarkDir = "/tmp/agentfix-reached"

// Probe asks for a mark to be left when some code is reached.
type Probe struct {
	// Function is one that Functions found in the same text. Nil stands for the
	// file's top level, which is reached when the file is loaded.
	Function *scan.Function
	// Mark is made of letters, digits, "_", "-" and ".".
	Mark string
}

var validMark = scan.Lazy(`^\w[\w.-]*$`)

// Instrument returns the text with the probes in place, and the marks of those that cannot be placed: at the top level
// of a compiled language, say, or in a function that the compiler may evaluate.
// The code behaves as before. Its lines keep their numbers, except in Python
// after a body that starts with a compound statement.
func Instrument(path, text string, probes []Probe) (probed string, unplaced []string) {
	f := parse(path, text)
	sites := map[scan.Function]scan.Site{}
	var top scan.Site
	if f != nil {
		for _, function := range f.Syntax.Functions(f) {
			sites[function] = function.Entry
		}
		if f.Syntax.TopLevel != nil {
			top = f.Syntax.TopLevel(f)
		}
	}
	id := fmt.Sprintf("agentfix%.6x", sha256.Sum256([]byte(path)))
	var edits []scan.Edit
	for _, probe := range probes {
		where := top
		if probe.Function != nil {
			where = sites[*probe.Function]
		}
		if where.Form == scan.NoProbe || !validMark().MatchString(probe.Mark) {
			unplaced = append(unplaced, probe.Mark)
			continue
		}
		code := f.Syntax.Probe(scan.Marker{Form: where.Form, Path: MarkDir + "/" + probe.Mark, ID: id, Index: len(edits)})
		edits = append(edits, scan.Insert(where.At, where.Before+code+where.After))
	}
	if len(edits) > 0 && f.Syntax.ProbeSupport != nil {
		edits = append(edits, f.Syntax.ProbeSupport(f, id, len(edits))...)
	}
	return scan.Apply(text, edits), unplaced
}
