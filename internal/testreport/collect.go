package testreport

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/sandbox"
)

const (
	// maxResultBytes is far above what a suite of 100,000 tests writes.
	maxResultBytes = 1 << 30
	// maxFileBytes bounds what is held in memory at once: a line, or a whole JSON or XML report.
	maxFileBytes = 128 << 20
)

// A parser reads one file of results, in which paths lie under root.
// What it cannot understand it leaves out, since a killed runner stops mid-line.
type parser func(file io.Reader, root string) []Test

// parsers is keyed by the start of the file names that the hooks use.
var parsers = map[string]parser{"go": parseGo, "cargo": parseCargo, "jest": parseJest, "records": parseRecords}

// collect gathers what the hooks in dir and the command itself wrote.
func collect(ctx context.Context, box sandbox.Sandbox, dir, root, log string) (tests []Test, perTest bool, err error) {
	reader, writer := io.Pipe()
	var group errgroup.Group
	group.Go(func() error {
		exit, err := box.Exec(ctx, sandbox.Command{
			Script: ". " + dir + "/gather.sh " + dir, Stdout: writer, Stderr: io.Discard, Timeout: housekeepingTimeout,
		})
		if err == nil && exit.TimedOut {
			err = errors.New("timed out")
		}
		return errors.Join(err, writer.Close())
	})
	tests, perTest, err = readArchive(io.LimitReader(reader, maxResultBytes), root, log)
	_, drainErr := io.Copy(io.Discard, reader)
	return tests, perTest, errors.Join(group.Wait(), err, drainErr)
}

func readArchive(archive io.Reader, root, log string) (tests []Test, perTest bool, err error) {
	var otherXML []Test
	files := tar.NewReader(archive)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, false, fmt.Errorf("they are cut short, or larger than %d MB: %w", maxResultBytes>>20, err)
		}
		runner, _, _ := strings.Cut(path.Base(header.Name), ".")
		switch {
		case buildToolReport.MatchString(header.Name):
			tests = append(tests, parseJUnit(files)...)
		case path.Ext(header.Name) == ".xml":
			otherXML = append(otherXML, parseJUnit(files)...)
		case parsers[runner] != nil:
			tests, perTest = append(tests, parsers[runner](files, root)...), true
		}
	}
	// Beside a hooked runner, other XML repeats its results or is the output of one of its tests.
	if !perTest {
		tests = append(append(tests, otherXML...), javaCompileFailure(log)...)
	}
	return merge(tests), perTest || len(tests) > 0, nil
}

// merge keeps the worst result of a test that ran more than once.
func merge(tests []Test) []Test {
	severity := map[Outcome]int{Skipped: 1, Passed: 2, Broken: 3, Failed: 4}
	worst := map[string]Test{}
	for _, test := range tests {
		if severity[test.Outcome] > severity[worst[test.ID].Outcome] {
			test.Message = brief(test.Message)
			worst[test.ID] = test
		}
	}
	return slices.SortedFunc(maps.Values(worst), func(a, b Test) int { return strings.Compare(a.ID, b.ID) })
}

func lines(file io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		scanner := bufio.NewScanner(file)
		scanner.Buffer(nil, maxFileBytes)
		for scanner.Scan() {
			if !yield(scanner.Text()) {
				return
			}
		}
	}
}

// jsonLines yields each line that decodes as a T.
func jsonLines[T any](file io.Reader) iter.Seq[T] {
	return func(yield func(T) bool) {
		for line := range lines(file) {
			var value T
			if json.Unmarshal([]byte(line), &value) == nil && !yield(value) {
				return
			}
		}
	}
}

// relative removes the repository's root from the paths in text.
func relative(text, root string) string { return strings.ReplaceAll(text, root+"/", "") }
