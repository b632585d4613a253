package environment

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/tools"
	"github.com/agentfix/agentfix/internal/workspace"
)

// maxProposals bounds the calls to the environment tool, each of which may cost a setup and two test runs.
const maxProposals = 4

// Installer is a model that works out an environment from the base and the errors. It never sees the issue.
type Installer struct {
	Model llm.Model
	// Budget is charged for its calls. Its clock must be paused.
	Budget *loop.Budget
	// Journal, which may be nil, keeps those charges across a restart.
	Journal task.Journal
	// Untried is as in loop.Options.
	Untried bool
}

var environmentTool = llm.Tool{
	Name:        "environment",
	Description: "Propose the environment, which agentfix then tries in a fresh sandbox. Or give only gave_up.",
	Schema: []byte(`{"type":"object","properties":{
"setup_command":{"type":"string","description":"Bash that installs what the tests need, run with set -e in the repository's root"},
"test_command":{"type":"string","description":"Bash that runs the repository's tests, from its root"},
"service_command":{"type":"string","description":"Bash that starts any other process that the tests need, in each sandbox"},
"toolchains":{"type":"object","additionalProperties":{"type":"string"},"description":"Versions by name, as in {\"python\": \"3.12\", \"libpq-dev\": \"\"}"},
"services":{"type":"array","items":{"type":"string"},"description":"Any of postgres, mysql, mariadb and redis"},
"env":{"type":"object","additionalProperties":{"type":"string"},"description":"Variables for every command"},
"gave_up":{"type":"string","description":"Why the tests cannot run here, and what a maintainer could do about it"}}}`),
}

// install tries the installer's last proposal, and then asks for a new one. If none works, it returns a sentence that says so.
func (s *search) install(ctx context.Context) (gaveUp string, err error) {
	memo := s.Workspaces.Memo(s.Source.Key, "proposal", s.Source.BaseBranch, s.Source.Private.Key())
	unlock, err := memo.Lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	proposal := memo.Read()
	if proposal != nil {
		if _, err := s.tryProposal(ctx, proposal, true); err != nil {
			return "", err
		}
	}
	if !s.best.candidate.byInstaller() && s.Installer != nil && !s.NoTests {
		proposal, gaveUp, err = s.askInstaller(ctx)
	}
	if s.best.candidate.byInstaller() {
		_ = memo.Write(proposal, proposalLifetime) // Without it, the installer is asked again.
	}
	return gaveUp, err
}

// tryProposal returns what is wrong with the arguments of a call to the environment tool, or nothing if they work.
func (s *search) tryProposal(ctx context.Context, args []byte, insisted bool) (complaint string, err error) {
	var compact bytes.Buffer
	_ = json.Compact(&compact, args) // The loop passes on only whole objects.
	proposed, err := config.ParsePolicy("environment", compact.String())
	if err != nil {
		return err.Error(), nil //nolint:nilerr // It is the model's mistake.
	}
	if proposed.TestCommand == "" && s.Source.Policy.TestCommand == "" {
		return "Give test_command, or gave_up.", nil
	}
	proposed.SetupCommand = cmp.Or(proposed.SetupCommand, "true")
	c := fromCI(s.declared, false, false).under(proposed, task.FromInstaller).under(s.Source.Policy, configFile)
	c.Insisted = insisted
	t, err := s.try(ctx, c, nil)
	if err != nil || t.health == sound {
		return "", err
	}
	return prompt.ProposalFailed(t.problem.Reason, t.problem.Log), nil
}

func (s *search) askInstaller(ctx context.Context) (accepted []byte, gaveUp string, err error) {
	s.note("Nothing that the repository says makes its tests run here, so the installer is working out an environment.")
	box, closeBox, err := s.bareSandbox(ctx)
	if errors.As(err, new(*task.Problem)) {
		return nil, "", nil // The trials have met the same problem.
	} else if err != nil {
		return nil, "", err
	}
	defer closeBox()

	var proposals []string
	propose := func(ctx context.Context, args json.RawMessage) (loop.Reply, error) {
		var call struct {
			GaveUp      json.RawMessage `json:"gave_up"`
			Reason      string          `json:"reason"`
			TestCommand string          `json:"test_command"`
		}
		if loop.Decode(args, &call) == "" && call.TestCommand == "" && len(call.GaveUp) > len(`""`) {
			_ = json.Unmarshal(call.GaveUp, &call.Reason) // It may be just "true", beside a reason.
			gaveUp = "The installer gave up: " + markup.Code(markup.Head(call.Reason, 1000))
			return loop.Reply{Text: "Recorded.", Done: true}, nil
		}
		complaint, err := s.tryProposal(ctx, args, slices.Contains(proposals, call.TestCommand))
		if proposals = append(proposals, call.TestCommand); complaint == "" {
			accepted = args
		} else if len(proposals) == maxProposals {
			gaveUp = fmt.Sprintf("None of the installer's %d proposals worked.", maxProposals)
		}
		return loop.Reply{Text: cmp.Or(complaint, "The tests run."), Done: accepted != nil || gaveUp != ""}, err
	}
	err = loop.Run(ctx, loop.Options{
		Actor: loop.Installer, Conversation: loop.Installer, Model: s.Installer.Model, System: prompt.InstallerSystem, Prompt: s.installerPrompt(),
		Tools:  []loop.Tool{tools.Bash(box), {Tool: environmentTool, Run: propose, Ends: true}},
		Budget: s.Installer.Budget, Journal: s.Installer.Journal, Emit: s.Source.Emit, Untried: s.Installer.Untried,
	})
	// The reader needs to hear of the environment first, whatever stopped the installer.
	if errors.Is(err, loop.ErrStuck) || errors.As(err, new(*loop.LimitError)) || errors.As(err, new(*task.Problem)) {
		return nil, "The installer could not help: " + err.Error(), nil
	}
	return accepted, gaveUp, err
}

// bareSandbox holds the base, with the declared toolchains and services, and no setup.
func (s *search) bareSandbox(ctx context.Context) (_ *workspace.Workspace, closeIt func(), err error) {
	source := s.Source
	source.Policy = fromCI(s.declared, false, false).under(source.Policy, configFile).applyTo(source.Policy)
	source.Head, source.Plan, source.Policy.ServiceCommand = "", ecosystem.Plan{}, ""
	env, err := s.Workspaces.Prepare(ctx, source)
	if err != nil {
		return nil, nil, err
	}
	box, err := env.Open(ctx, source.Base)
	if err != nil {
		env.Close()
		return nil, nil, err
	}
	return box, func() {
		_ = box.Close() // A sweep removes what is left.
		env.Close()
	}, nil
}

func (s *search) installerPrompt() string {
	policy := s.Source.Policy
	brief := prompt.Installing{Paths: s.tree.Paths, FixedSetup: policy.SetupCommand, FixedTests: policy.TestCommand}
	for _, t := range s.tried {
		if source, err := s.sourceFor(t.candidate); err == nil && t.problem != nil {
			brief.Tried = append(brief.Tried, prompt.Tried{Config: configText(t.candidate, source.Plan, nil, true), Reason: t.problem.Reason, Log: t.problem.Log})
		}
	}
	return brief.Render()
}
