package proof

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/testreport"
)

// Survey is what a test command shows on the base.
type Survey struct {
	// Passed and Failed count the tests that a runner reported. Lacking counts those that
	// failed or were skipped for want of something in the sandbox.
	Passed, Failed, Lacking int
	// Broken counts the files and packages that did not load.
	Broken int
	// Green is set when the command succeeded, and Empty when it said that it ran no test.
	Green, Empty bool
	// Unexplained is set when something failed that no test accounts for.
	Unexplained bool
	// ProgramMissing and LacksSomething say that such a failure is, or may be, the sandbox's fault.
	ProgramMissing, LacksSomething bool
	TimedOut                       bool
	// TestFiles are the files that hold tests, and NotRun those of them that no result belongs to.
	TestFiles, NotRun []string
	Took              time.Duration
	// Ending follows "the command" in a sentence, unless it is Green.
	Ending, Log  string
	BlockedHosts []string
}

// Survey runs a test command on the base. The result also serves as the baseline for that command.
func (p *Prover) Survey(ctx context.Context, command string) (Survey, error) {
	files, err := openTree(ctx, p.Repo, p.Base)
	if err != nil {
		return Survey{}, err
	}
	defer files.Close()
	if command != p.Plan.TestCommand(nil) {
		p.stopEarlyBaseline()
	}
	base, err := p.runOnBase(ctx, job{tree: files.Tree(), command: command, timeout: p.Policy.TestTimeout})
	if err != nil {
		return Survey{}, err
	}
	s := Survey{
		Passed: len(base.passing()), Failed: len(base.failing()), Broken: len(base.groups), Green: base.green(), Empty: base.empty(), Unexplained: base.unexplained(),
		ProgramMissing: base.commandMissing(), TimedOut: base.cutShort(), Took: base.took,
		Ending: base.howItEnded(), Log: markup.Tail(base.Log, maxLogBytes), BlockedHosts: base.blockedHosts,
	}
	s.LacksSomething = s.Unexplained && (len(base.blockedHosts) > 0 || saysProgramNotFound(base.Log) || saysSomethingLacks(base.Log))
	run := map[string]bool{}
	for _, t := range base.Tests {
		// A file that does not load may only show the bug, so it takes a message that names what is missing.
		if !base.passed(t) && blamesEnvironment(t) && (t.Outcome != lang.Broken || saysSomethingLacks(t.Message)) {
			s.Lacking++
		}
		for _, file := range files.filesOf(t) {
			run[file] = true
		}
	}
	s.TestFiles = filter(files.paths, func(file string) bool { return testreport.Selectable(file) && p.Plan.TestsWith(command, file) })
	s.NotRun = filter(s.TestFiles, func(file string) bool { return !run[file] && len(definedTests(file, files.read(file))) > 0 })
	return s, nil
}

var saysSomethingLacks = regexp.MustCompile(`(?i)connection ?refused|could not (connect|find|resolve)|\.h: no such file|cannot open shared object|` +
	`environment variable|is not set|unbound variable|not installed|` + languages.Pattern(lang.MissingDependency)).MatchString

// unreadable is a syntax error in every language.
const unreadable = "<?php )( \n"

// RunsOwnTests reports whether a command that gave this survey depends on the repository's tests: it must do worse when they are ruined.
func (p *Prover) RunsOwnTests(ctx context.Context, command string, base Survey) (bool, error) {
	files, err := openTree(ctx, p.Repo, p.Base)
	if err != nil {
		return false, err
	}
	defer files.Close()
	targets := filter(files.paths, p.Plan.IsTest)
	if !slices.ContainsFunc(targets, isProgramText) { // The tests may lie among the code.
		targets = append(targets, filter(files.paths, func(file string) bool { return isProgramText(file) && !p.Plan.IsHarness(file) })...)
	}
	tree, err := rebuild(ctx, p.Repo, files.Tree(), nil, collect(targets, func(file string) git.File { return textFile(file, unreadable) }))
	if err != nil {
		return false, err
	}
	ruined, err := p.cache.run(ctx, job{tree: tree, command: command, timeout: p.Policy.TestTimeout})
	if ruined.setupFailure != "" {
		return base.Passed > 0, err // Setup builds the tests, so only a runner's report can show that they ran.
	}
	return len(ruined.passing()) < base.Passed || base.Passed == 0 && !ruined.green(), err
}

func isProgramText(file string) bool { return languages.Is(file, lang.Code, lang.OtherCode) }
