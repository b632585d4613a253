package proof

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	files, err := openTree(ctx, p.Repo, p.Base)
	if err != nil {
		return
	}
	dependsOnChange := p.readsChangedFiles(files)
	files.Close()
	if command == "" || dependsOnChange {
		return
	}
	base, err := p.runOnBase(ctx, job{tree: files.Tree(), command: command, timeout: p.Policy.TestTimeout})
	switch {
	case err != nil || base.cutShort():
	case !base.commandMissing():
		_, _ = (&runner{cache: p.cache, repeats: p.Repeats}).confirmFailures(ctx, base)
	case p.Plan.HasOneTestCommand() && p.Abort != nil:
		p.Abort(missingProgram(command, base))
	}
}

// readsChangedFiles reports whether the commands or the harness mention
// the list of changed files. If so, a test run on the base is only comparable when it
// is given the same list.
func (p *Prover) readsChangedFiles(base *treeFiles) bool {
	if strings.Contains(p.Plan.TestCommand(nil)+strings.Join(p.Policy.CheckCommands, "\n"), changedFilesVariable) {
		return true
	}
	return slices.ContainsFunc(base.paths, func(path string) bool {
		return p.Plan.IsHarness(path) && strings.Contains(base.read(path), changedFilesVariable)
	})
}

// runBaseline sets seen.base. Its finding is final when the base gives nothing to compare with.
func (p *Prover) runBaseline(ctx context.Context, r *runner, c *change, seen *results) (_ finding, err error) {
	if r.command == "" {
		return passesAfter.unknown(doubt{
			Reason: "No test command was found for this repository.",
			Remedy: "Set `test_command` in `.ai/config.yaml` on the default branch.",
		}).asFinal(), nil
	}
	if r.command != p.Plan.TestCommand(nil) {
		p.stopEarlyBaseline()
	}
	if seen.base, err = p.runOnBase(ctx, r.suiteJob(c.base)); err != nil {
		return finding{}, err
	}
	if seen.base.commandMissing() {
		return finding{}, missingProgram(r.command, seen.base)
	}
	return judgeBaseline(seen.base, r.timeout), nil
}

func judgeBaseline(base result, timeout time.Duration) finding {
	if !base.cutShort() {
		return finding{}
	}
	remedy := "Ask the operator to raise the sandbox's limits, or set a lighter `test_command` in `.ai/config.yaml`."
	if base.Exit.TimedOut {
		remedy = fmt.Sprintf("Raise `test_timeout` (now %s) in `.ai/config.yaml`, or set a quicker `test_command`.", timeout)
	}
	return passesAfter.unknown(doubt{
		Reason: "Even without the change, the test command " + base.howItEnded() + ".", Remedy: remedy, Log: base.Log,
	}).asFinal()
}

func (r result) commandMissing() bool {
	return r.Exit.Code == 127 || !r.green() && saysStepNotFound(r.Log)
}

func missingProgram(command string, base result) *task.Problem {
	return &task.Problem{
		Reason: fmt.Sprintf("The test command %s needs a program that the sandbox lacks (exit status 127).", markup.Code(command)),
		Remedy: "Install it with `setup_command`, on the server or in the Docker `image`, or correct `test_command` in `.ai/config.yaml`.",
		Log:    markup.Tail(base.Log, maxLogBytes),
	}
}

// storedBaseline is a test run on the base, as it is kept between turns.
type storedBaseline struct {
	Report testreport.Report `json:"report"`
	Took   time.Duration     `json:"took"`
}

// runOnBase runs a job on the base, or finds its result from an earlier turn. Only the
// first run is kept, so a failure in it is always seen again before it excuses another.
func (p *Prover) runOnBase(ctx context.Context, j job) (result, error) {
	file := p.Env.CacheFile("baseline " + j.key())

	var stored storedBaseline
	data, err := os.ReadFile(file)
	cached := err == nil && json.Unmarshal(data, &stored) == nil
	if cached {
		p.cache.remember(j, newResult(stored.Report, stored.Took))
	}
	res, err := p.cache.run(ctx, j)
	if err != nil {
		return result{}, err
	}
	if !cached && res.isCacheable() {
		_ = writeBaseline(file, storedBaseline{res.Report, res.took}) // Without it, the next turn runs the baseline again.
	}
	return res, nil
}

// isCacheable leaves out what a transient fault of the environment could have caused.
func (r result) isCacheable() bool {
	return r.green() || !r.cutShort() && !r.unexplained() && !r.commandMissing() &&
		len(r.blockedHosts) == 0 && !slices.ContainsFunc(r.failing(), blamesEnvironment)
}

func writeBaseline(file string, baseline storedBaseline) error {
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
