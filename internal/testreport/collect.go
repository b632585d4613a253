package testreport

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/sandbox"
)

// maxResultBytes is far above what a suite of 100,000 tests writes.
const maxResultBytes = 1 << 30

// parserOf returns the parser for a file that the hooks wrote, or nil.
func parserOf(name string) lang.Parser {
	format, _, _ := strings.Cut(name, ".")
	if format == "records" {
		return parseRecords
	}
	for _, language := range languages.All {
		if parse := language.Runner.Parsers[format]; parse != nil {
			return parse
		}
	}
	return nil
}

// collected is all that a command left behind.
type collected struct {
	events eventLog
	// hooked and xml are keyed by the names of the files.
	hooked map[string]lang.Results
	xml    map[string]xmlReport
}

// collect gathers what the hooks in dir and the command itself wrote.
func collect(ctx context.Context, box sandbox.Sandbox, dir, root string) (collected, error) {
	reader, writer := io.Pipe()
	var group errgroup.Group
	group.Go(func() error {
		exit, err := box.Exec(ctx, sandbox.Command{
			Script: ". " + dir + "/gather.sh " + dir, Stdout: writer, Stderr: io.Discard, Timeout: hookTimeout,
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

func readArchive(archive io.Reader, root string) (collected, error) {
	found := collected{hooked: map[string]lang.Results{}, xml: map[string]xmlReport{}}
	files := tar.NewReader(archive)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err != nil {
			return collected{}, fmt.Errorf("they are cut short, or larger than %d MB: %w", maxResultBytes>>20, err)
		}
		name := path.Base(header.Name)
		switch parse := parserOf(name); {
		case path.Ext(name) == ".xml":
			found.xml[header.Name] = parseJUnit(files)
		case name == "journal":
			found.events = parseEventLog(files)
		case parse != nil:
			found.hooked[name] = parse(files, root)
		}
	}
}

func (g collected) runnerReported() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(g.hooked)), func(r lang.Results) bool { return !r.Silent })
}

// reports lists the XML files to read. Beside a hooked runner, those that are
// not a build tool's repeat its results or are the output of one of its tests.
func (g collected) reports() []string {
	hooked := g.runnerReported()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.xml)), func(name string) bool { return hooked && !languages.Is(name, lang.BuildToolReport) })
}

// failingReports are the XML files whose failing tests made their writer fail.
func (g collected) failingReports() map[string]bool {
	names := map[string]bool{}
	for _, name := range g.reports() {
		report := g.xml[name]
		succeeded := report.lenient || g.events.lenient && languages.Is(name, lang.BuildToolReport)
		if !succeeded && slices.ContainsFunc(report.tests, func(e lang.Entry) bool { return e.Outcome.Red() }) {
			names[name] = true
		}
	}
	return names
}

// addResults lists the tests in the order of the steps that ran them, which decides their numbers.
func (r *Report) addResults(found collected, chosen lang.Selection, crash *lang.Crash) {
	list, runs := newTestList(), found.events.runs
	for _, name := range slices.SortedFunc(maps.Keys(found.hooked), func(a, b string) int {
		return cmp.Or(runs[a].order-runs[b].order, strings.Compare(a, b))
	}) {
		list.add(found.hooked[name].Tests, runs[name].retry)
		r.Unseen = append(r.Unseen, found.hooked[name].Unseen...)
	}
	for _, name := range found.reports() {
		list.add(found.xml[name].tests, false)
	}
	if !found.runnerReported() {
		list.add(compileFailure(r.Log), false)
	}
	if crash != nil {
		r.OtherFailure = crash.Failure
		r.Unseen = append(r.Unseen, crash.Unseen)
	}
	r.Tests = slices.DeleteFunc(list.sorted(), func(t lang.Test) bool { return skippedBySelection(chosen, t) })
	r.PerTest, r.Unseen = found.runnerReported() || len(r.Tests) > 0, lang.Distinct(r.Unseen)
}
