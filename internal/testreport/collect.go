package testreport

import (
	"archive/tar"
	"bufio"
	"cmp"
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

// results are what one run of a runner showed, or one XML report.
type results struct {
	// tests holds a test more than once if it had several phases or tries.
	tests  []entry
	unseen []string
	// silent is set when the runner died before it had anything to report.
	silent bool
}

// A parser reads one file of results, in which paths lie under root.
// What it cannot understand it leaves out, since a killed runner stops mid-line.
type parser func(file io.Reader, root string) results

// parsers is keyed by the start of the file names that the hooks use.
var parsers = map[string]parser{"go": parseGo, "cargo": parseCargo, "jest": parseJest, "vitest": parseVitest, "records": parseRecords}

// gathered is all that a command left behind.
type gathered struct {
	journal journal
	// hooked and xml are keyed by the names of the files.
	hooked map[string]results
	xml    map[string]xmlReport
}

// collect gathers what the hooks in dir and the command itself wrote.
func collect(ctx context.Context, box sandbox.Sandbox, dir, root string) (gathered, error) {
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
	found, err := readArchive(io.LimitReader(reader, maxResultBytes), root)
	_, drainErr := io.Copy(io.Discard, reader)
	return found, errors.Join(group.Wait(), err, drainErr)
}

func readArchive(archive io.Reader, root string) (gathered, error) {
	found := gathered{hooked: map[string]results{}, xml: map[string]xmlReport{}}
	files := tar.NewReader(archive)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err != nil {
			return gathered{}, fmt.Errorf("they are cut short, or larger than %d MB: %w", maxResultBytes>>20, err)
		}
		name := path.Base(header.Name)
		switch runner, _, _ := strings.Cut(name, "."); {
		case path.Ext(name) == ".xml":
			found.xml[header.Name] = parseJUnit(files)
		case name == "journal":
			found.journal = parseJournal(files)
		case parsers[runner] != nil:
			found.hooked[name] = parsers[runner](files, root)
		}
	}
}

func (g gathered) runnerReported() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(g.hooked)), func(r results) bool { return !r.silent })
}

// reports lists the XML files to read. Beside a hooked runner, those that are
// not a build tool's repeat its results or are the output of one of its tests.
func (g gathered) reports() []string {
	hooked := g.runnerReported()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.xml)), func(name string) bool { return hooked && !buildToolReport.MatchString(name) })
}

// accountingReports are the XML files whose failing tests made their writer fail.
func (g gathered) accountingReports() map[string]bool {
	names := map[string]bool{}
	for _, name := range g.reports() {
		report := g.xml[name]
		succeeded := report.bySurefire || g.journal.gradle && buildToolReport.MatchString(name)
		if !succeeded && slices.ContainsFunc(report.tests, func(e entry) bool { return e.Outcome.Red() }) {
			names[name] = true
		}
	}
	return names
}

// addResults lists the tests in the order of the steps that ran them, which decides their numbers.
func (r *Report) addResults(found gathered, chosen selection, jvmCrashed bool) {
	list, runs := newTestList(), found.journal.runs
	for _, name := range slices.SortedFunc(maps.Keys(found.hooked), func(a, b string) int {
		return cmp.Or(runs[a].order-runs[b].order, strings.Compare(a, b))
	}) {
		list.add(found.hooked[name].tests, runs[name].retry)
		r.Unseen = append(r.Unseen, found.hooked[name].unseen...)
	}
	for _, name := range found.reports() {
		list.add(found.xml[name].tests, false)
	}
	if !found.runnerReported() {
		list.add(javaCompileFailure(r.Log), false)
	}
	if jvmCrashed {
		r.OtherFailure = "the JVM that ran the tests"
		r.Unseen = append(r.Unseen, "the tests after the one that ended its JVM")
	}
	r.Tests = slices.DeleteFunc(list.sorted(), chosen.leftOut)
	r.PerTest, r.Unseen = found.runnerReported() || len(r.Tests) > 0, distinct(r.Unseen)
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
