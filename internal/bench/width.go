package main

import (
	"context"
	"fmt"
	"time"

	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/store"
)

// twoTurns takes two issues to their pull requests. The server begins with nothing cached.
func (p project) twoTurns(what string, openIssue func() int) {
	show(what+", cold", millis(p.fixIssue(openIssue()).whole))
	show(what+", warm", millis(p.fixIssue(openIssue()).whole))
}

func wideFiles(b *bench) {
	p := b.newRig().serve().newProject(projectFiles(100_000))
	p.twoTurns("A turn on 100,000 files", p.openIssue)
}

func wideIssue(b *bench) {
	p := b.newRig().serve().newProject(projectFiles(smallSources))
	p.twoTurns("A turn on an issue with 1,000 comments", func() int {
		issue := p.openIssue()
		for i := range 1_000 {
			p.repo.Comment(maintainer, issue, "It happens here too:\n\n```c\n"+sourceFile(i, 5)+"```")
		}
		return issue
	})
}

func wideReview(b *bench) {
	p := b.newRig().serve().newProject(projectFiles(smallSources))
	p.review(p.fixIssue(p.openIssue()).pull, 500)
	// The replies are not timed: they go out at the pace that GitHub allows.
	began := time.Now()
	b.pollUntil(p.model.wasAsked)
	show("500 review comments to the model, after 200 ms of quiet", millis(time.Since(began)))
}

func wideTimeline(b *bench) {
	const commands, callsAtOnce = 2_000, 20
	steps := make([]scripted.Step, commands/callsAtOnce)
	for i := range commands {
		steps[i/callsAtOnce] = scripted.Together(steps[i/callsAtOnce], scripted.Bash(fmt.Sprint("echo ", i)))
	}
	began, _ := b.newRig().serve().newProject(projectFiles(smallSources)).runSteps(steps...)
	show("A turn with 2,000 commands", millis(time.Since(began)))
}

func wideQueue(b *bench) {
	const requests = 10_000
	p := b.newRig().serve("AGENTFIX_ROLE=web").newProject(projectFiles(smallSources))
	for range requests {
		p.repo.OpenIssue(maintainer, issueTitle, issueBody, handlers.Label)
	}
	must(p.hub.Flush(b.ctx))
	p.server.stop()
	db := get(store.Open(b.ctx, p.dataDir, ""))
	defer db.Close()
	// The model never answers, so all but the first few turns stay in the queue.
	p.model.play(scripted.Forever(scripted.Func(func(ctx context.Context, _ scripted.Request) scripted.Step {
		<-ctx.Done()
		return noChange
	})))
	began := time.Now()
	p.serve()
	for get(db.Backlog(b.ctx)).Requests > 0 {
		b.pause(200 * time.Millisecond)
	}
	took, turns := time.Since(began), get(db.Backlog(b.ctx)).Turns
	require(turns == requests, "%d requests became %d turns", requests, turns)
	show("Admitting 10,000 requests", millis(took))
}
