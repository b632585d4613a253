package proof

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/testreport"
)

const changedFilesVariable = "AGENTFIX_CHANGED_FILES"

// earlyBaseline runs the whole suite on the base while the model works.
// An error here comes up again when Prove asks for the result.
func (p *Prover) earlyBaseline(ctx context.Context) {
	command := p.Plan.TestCommand(nil)
	tree, err := p.Repo.Tree(ctx, p.Base)
	if err != nil || command == "" {
		return
	}
	if picky, err := p.readsChangedFiles(); err != nil || picky {
		return
	}
	base, err := p.onBase(ctx, job{tree: tree, command: command, timeout: p.Policy.TestTimeout})
	switch {
	case err != nil || base.cutShort():
	case !base.commandMissing():
		_, _ = (&runner{runs: p.runs}).confirmFailures(ctx, base)
	case p.Plan.HasOneTestCommand() && p.Abort != nil:
		p.Abort(missingProgram(command, base))
	}
}

// commandsReadChangedFiles reports whether the commands or the harness mention
// the list of changed files. If so, a run on the base is only comparable when it
// is given the same list.
func (p *Prover) commandsReadChangedFiles(ctx context.Context) (bool, error) {
	if strings.Contains(p.Plan.TestCommand(nil)+strings.Join(p.Policy.CheckCommands, "\n"), changedFilesVariable) {
		return true, nil
	}
	files, err := p.Repo.Files(ctx, p.Base)
	if err != nil {
		return false, err
	}
	defer files.Close()
	paths, err := files.Paths()
	return slices.ContainsFunc(filter(paths, p.Plan.IsHarness), func(path string) bool {
		content, _ := fs.ReadFile(files, path) // A dangling link mentions nothing.
		return strings.Contains(string(content), changedFilesVariable)
	}), err
}

// awaitBaseline reports whether the base gives something to compare with.
func (e *exam) awaitBaseline(ctx context.Context) (usable bool, err error) {
	if e.proof.Command != e.Plan.TestCommand(nil) {
		e.stopEarlyBaseline()
	}
	if e.base, err = e.onBase(ctx, e.suite(e.change.base)); err != nil {
		return false, err
	}
	switch base := e.base; {
	case base.commandMissing():
		return false, missingProgram(e.proof.Command, base)
	case base.cutShort():
		remedy := "Ask the operator to raise the sandbox's limits, or set a lighter `test_command` in `.ai/config.yaml`."
		if base.Exit.TimedOut {
			remedy = fmt.Sprintf("Raise `test_timeout` (now %s) in `.ai/config.yaml`, or set a quicker `test_command`.", e.Policy.TestTimeout)
		}
		e.unknown(passesAfter, doubt{
			Reason: "Even without the change, the test command " + base.ending() + ".", Remedy: remedy, Log: base.Log,
		})
		return false, nil
	}
	return true, nil
}

var makeFoundNoProgram = regexp.MustCompile(`(?m)^make.*\] Error 127$`)

func (r result) commandMissing() bool {
	return r.Exit.Code == 127 || !r.green() && makeFoundNoProgram.MatchString(r.Log)
}

func missingProgram(command string, base result) *task.Problem {
	return &task.Problem{
		Reason: fmt.Sprintf("The test command %s needs a program that the sandbox lacks (exit status 127).", markup.Code(command)),
		Remedy: "Install it with `setup_command`, on the server or in the Docker `image`, or correct `test_command` in `.ai/config.yaml`.",
		Log:    markup.Tail(base.Log, maxLogBytes),
	}
}

// storedBaseline is a run on the base, as it is kept between turns.
type storedBaseline struct {
	Report testreport.Report `json:"report"`
	Took   time.Duration     `json:"took"`
}

// onBase runs a job on the base, or finds its result from an earlier turn. Only the
// first run is kept, so a failure in it is always seen again before it excuses another.
func (p *Prover) onBase(ctx context.Context, j job) (result, error) {
	file := p.Env.CacheFile("baseline " + j.key())

	var stored storedBaseline
	data, err := os.ReadFile(file)
	cached := err == nil && json.Unmarshal(data, &stored) == nil
	if cached {
		p.runs.remember(j, newResult(stored.Report, stored.Took))
	}
	res, err := p.runs.run(ctx, j)
	if err != nil {
		return result{}, err
	}
	if !cached && res.worthKeeping() {
		_ = store(file, storedBaseline{res.Report, res.took}) // Without it, the next turn runs the baseline again.
	}
	return res, nil
}

// worthKeeping leaves out what a passing fault of the environment could have caused.
func (r result) worthKeeping() bool {
	return r.green() || !r.cutShort() && !r.unexplained() && !r.commandMissing() &&
		len(r.blockedHosts) == 0 && !slices.ContainsFunc(r.failing(), lacksSomething)
}

func store(file string, baseline storedBaseline) error {
	temp, err := os.CreateTemp(filepath.Dir(file), "baseline-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err := errors.Join(json.NewEncoder(temp).Encode(baseline), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), file)
}
