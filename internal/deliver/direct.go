package deliver

import (
	"context"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/brief"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
)

// Direct delivers a change at once and stores nothing, as the command line does.
type Direct struct {
	Repo  *repository.Client
	Brief brief.Brief
	Work  publish.Work
	// Rewritten is called, and nothing is pushed, if the base has dropped the commit that the change builds on.
	Rewritten func(ctx context.Context, baseTip string) error
	// ExplainHold is as in Commit.
	ExplainHold func(paths []string) task.Problem
}

// Run takes the change through the stages, and updates the result with its outcome, branch and pull request.
func (d Direct) Run(ctx context.Context, result *task.Result) error {
	t := &brief.Turn{Brief: &d.Brief}
	t.Stage, t.Result, t.Work.Ended = run.StageCommit, result, time.Now()
	d.Work.Subject = subject(&d.Brief, false)
	change := Change{
		Branches: brief.Branches{Turn: t, Repo: d.Repo}, Work: d.Work,
		SaveRun:  func(context.Context, run.Run) error { return nil },
		SaveTurn: func(context.Context, run.Turn) error { return nil },
		Replay: func(ctx context.Context, base brief.Base) (run.Next, error) {
			if base.Intact {
				return run.Next{}, nil
			}
			return run.To(run.StageWork), d.Rewritten(ctx, base.Tip)
		},
	}
	announce := func(ctx context.Context, pull github.Pull) error {
		result.PRURL = pull.URL
		for _, failed := range d.Repo.Announce(ctx, d.Work, t.Delivery.Commit, pull) {
			result.Notes = append(result.Notes, failed.String())
		}
		return nil
	}
	for {
		var next run.Next
		var err error
		switch t.Stage {
		case run.StageCommit:
			next, err = Commit{change, d.ExplainHold}.Run(ctx)
		case run.StagePush:
			next, err = Push{change}.Run(ctx)
		case run.StageOpen:
			result.Branch = t.Run.Branch
			next, err = Open{Change: change, Opened: announce}.Run(ctx)
		default:
			return nil
		}
		if err != nil {
			return err
		}
		t.Follow(next, time.Now())
	}
}
