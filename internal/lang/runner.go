package lang

import (
	"bufio"
	"encoding/json"
	"io"
	"io/fs"
	"iter"
	"strings"
)

// Runner says how a language's test runners are made to report each test's result.
// JUnit XML and the records of package testreport are read for every language.
type Runner struct {
	// Hooks has a directory "hooks", whose files are put in the sandbox beside those of package testreport.
	// Its install/*.sh are sourced once they are there, and its activate/*.sh just before the command.
	Hooks fs.FS
	// Shims lists pairs PROGRAM:NAME. The script shims/NAME.sh runs in place of the program.
	Shims string
	// Settings returns further files for the hooks to read.
	Settings func(Selection) map[string]string
	// Parsers is keyed by the start of the names of the files that the hooks write.
	Parsers map[string]Parser
	// Rounds is keyed by the programs whose shims use shims/rounds.sh.
	Rounds map[string]NewRounds
	Crash  *Crash
}

// Crash describes a crash of the tests' process that only the log shows. The tool may even succeed.
type Crash struct {
	Seen func(output []byte) bool
	// Failure names what failed, and Unseen what then did not run.
	Failure, Unseen string
}

// NewRounds reads the arguments that a shim passed on. It returns nil for nonsense.
type NewRounds func(args []string, chosen Selection) Rounds

// Rounds is one command line of a tool whose shim runs it in rounds.
type Rounds interface {
	// First returns the arguments of the first round.
	First() []string
	// Next returns those of a round that gets past a crash, if there is one to try, and whether a test is red so far.
	Next(output string) (args []string, red bool)
}

// MaxReportBytes bounds what is held in memory at once: a line, or a whole JSON or XML report.
const MaxReportBytes = 128 << 20

// A Parser reads one file of results, in which paths lie under root.
// What it cannot understand it leaves out, since a killed runner stops mid-line.
type Parser func(file io.Reader, root string) Results

// Lines yields the lines of a file of results.
func Lines(file io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		scanner := bufio.NewScanner(file)
		scanner.Buffer(nil, MaxReportBytes)
		for scanner.Scan() {
			if !yield(scanner.Text()) {
				return
			}
		}
	}
}

// JSONLines yields each line that decodes as a T.
func JSONLines[T any](file io.Reader) iter.Seq[T] {
	return func(yield func(T) bool) {
		for line := range Lines(file) {
			var value T
			if json.Unmarshal([]byte(line), &value) == nil && !yield(value) {
				return
			}
		}
	}
}

// TrimRoot removes the repository's root from the paths in text.
func TrimRoot(text, root string) string { return strings.ReplaceAll(text, root+"/", "") }
