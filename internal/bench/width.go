package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/store"
)

// reading is one figure of a job that is done at two sizes.
type reading struct {
	what string
	figure
}

// atTwoSizes does a job at its size and at a tenth of it, so that the ratio shows how each figure grows.
func (b *bench) atTwoSizes(size int, of string, take func(b *bench, size int) []reading) {
	var narrow, wide []reading
	must(isolate(b.ctx, b.options, func(b *bench) { narrow = take(b, size/10) }))
	must(isolate(b.ctx, b.options, func(b *bench) { wide = take(b, size) }))
	for i, r := range wide {
		compare(fmt.Sprintf("%d %s: %s", size, of, r.what), r.figure, peerFigure{fmt.Sprint("with ", size/10), narrow[i].figure}, noFloor)
	}
}

func timed(what string, do func()) reading {
	began := time.Now()
	do()
	return reading{what, millis(time.Since(began))}
}

func (r *rig) peakMemory() reading {
	return reading{"the server's peak memory", mebibytes(r.server.status("VmHWM"))}
}

// everyInterface takes issues to their pull requests. The server and the command line each begin with nothing cached.
func (p project) everyInterface(openIssue func() int) []reading {
	checkout, _ := p.clone(p.repo.Dir)
	p.run(launch{dir: checkout, args: []string{"git", "remote", "set-url", "origin", p.url() + ".git"}})
	settings := config.Defaults()
	settings.GitHub, settings.DataDir = p.hub.Settings(), p.tempDir()
	settings.GitHub.Token = p.hub.PersonalToken(maintainer)
	settings.Models = config.Models{Provider: "openai", OpenAI: config.Provider{Model: "scripted", APIKey: "none", BaseURL: p.model.url}}

	through := func(what string, work func(issue int, url string)) reading {
		issue := openIssue()
		p.model.play(fix...)
		p.settle()
		return timed(what, func() { work(issue, fmt.Sprint(p.url(), "/issues/", issue)) })
	}
	webhook := func(issue int, _ string) {
		p.repo.Label(maintainer, issue, handlers.Label)
		p.await(issue, task.Satisfied)
	}
	api := func(issue int, _ string) {
		body := fmt.Sprintf(`{"repository": "%s/%s", "issue": %d}`, p.repo.Owner(), p.repo.Name(), issue)
		status, answer, err := p.request(http.MethodPost, "http://"+p.address+"/api/v1/runs", strings.NewReader(body))
		require(status == http.StatusAccepted, "the API answered %d: %s %v", status, answer, err)
		p.await(issue, task.Satisfied)
	}
	commandLine := func(_ int, url string) {
		env := slices.Concat(p.env, []string{"GITHUB_TOKEN=" + settings.GitHub.Token, "AGENTFIX_DATA_DIR=" + settings.DataDir})
		p.run(launch{dir: checkout, args: []string{p.binary, "work-issue", url}, env: env})
	}
	library := func(_ int, url string) {
		result := get(agent.WorkIssue(p.ctx, url, agent.Options{Path: checkout, Settings: &settings}))
		require(result.Outcome == task.Satisfied, "the library ended as %s: %s", result.Outcome, result.Reason)
	}
	return []reading{
		through("webhook, cold", webhook), through("webhook", webhook), through("API", api), p.peakMemory(),
		through("command line, cold", commandLine), through("command line", commandLine), through("library", library),
	}
}

func wideFiles(b *bench) {
	b.atTwoSizes(100_000, "files", func(b *bench, size int) []reading {
		p := b.newRig().serve().newProject("wide", projectFiles(size))
		return p.everyInterface(p.openIssue)
	})
}

func wideIssue(b *bench) {
	b.atTwoSizes(1_000, "comments", func(b *bench, size int) []reading {
		p := b.newRig().serve().newProject("wide", projectFiles(smallSources))
		return p.everyInterface(func() int {
			issue := p.openIssue()
			for i := range size {
				p.repo.Comment(maintainer, issue, "It happens here too:\n\n```c\n"+sourceFile(i, 5)+"```")
			}
			return issue
		})
	})
}

func wideReview(b *bench) {
	b.atTwoSizes(500, "review comments", func(b *bench, size int) []reading {
		p := b.newRig().serve().newProject("wide", projectFiles(smallSources))
		pull := p.fixIssue(p.openIssue()).pull
		p.review(pull, size)
		// The replies are not timed: they go out at the pace that GitHub allows.
		asked := timed("to the model, after 200 ms of quiet", func() { b.pollUntil(p.model.wasAsked) })
		return []reading{asked, p.peakMemory()}
	})
}

func wideTimeline(b *bench) {
	const callsAtOnce = 20
	b.atTwoSizes(2_000, "steps", func(b *bench, size int) []reading {
		p := b.newRig().serve().newProject("wide", projectFiles(smallSources))
		steps := make([]scripted.Step, size/callsAtOnce)
		for i := range size {
			steps[i/callsAtOnce] = scripted.Together(steps[i/callsAtOnce], scripted.Bash(fmt.Sprint("echo ", i)))
		}
		began, _ := p.runSteps(steps...)
		return []reading{{"the turn", millis(time.Since(began))}, p.peakMemory()}
	})
}

func wideQueue(b *bench) {
	b.atTwoSizes(10_000, "queued requests", func(b *bench, size int) []reading {
		p := b.newRig().serve("AGENTFIX_ROLE=web").newProject("wide", projectFiles(smallSources))
		for range size {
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
		admitted := timed("admitting them all", func() {
			p.serve()
			for get(db.Backlog(b.ctx)).Requests > 0 {
				b.pause(200 * time.Millisecond)
			}
		})
		turns := get(db.Backlog(b.ctx)).Turns
		require(turns == size, "%d requests became %d turns", size, turns)
		return []reading{admitted, {"the server's processor time", millis(p.server.cpu())}, p.peakMemory()}
	})
}
