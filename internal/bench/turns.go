package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
)

const smallSources = 30

func (p project) toFirstRequest() time.Duration {
	began, _ := p.runSteps()
	return p.model.times(1)[0].asked.Sub(began)
}

func start(b *bench) {
	const times = 11
	files := projectFiles(smallSources)
	theirs := b.peer(codex.name, func(b *bench) figure {
		m := b.newModel()
		l := codex.launch(b, m, b.clone(b.importProject(files)))
		return millis(median(times, func() time.Duration {
			m.play(codex.end)
			began := time.Now()
			b.run(l)
			return m.times(1)[0].asked.Sub(began)
		}))
	})
	p := b.newRig().serve().newProject(files)
	compare("Webhook to first model request, small repository", millis(median(times, p.toFirstRequest)), theirs, startFloor)
}

func startLarge(b *bench) {
	p := b.newRig().serve().newProject(projectFiles(20_000))
	moves := 0
	ours := median(7, func() time.Duration {
		moves++
		p.repo.Push(maintainer, localhub.Commit{Files: map[string]string{"src/area0/part0/file0.c": sourceFile(moves, 20)}})
		return p.toFirstRequest()
	})
	show("The same, 20,000 files, base moved by one commit", millis(ours))
}

func finish(b *bench) {
	for _, suite := range []struct {
		what, command string
		times         int
	}{{"instant tests", testCommand, 7}, {"tests that sleep 1 s", "sleep 1; " + testCommand, 3}} {
		files := projectFiles(smallSources)
		files[".ai/config.yaml"] = "test_command: " + suite.command + "\n"
		p := b.newRig().serve().newProject(files)
		took := median(suite.times, func() time.Duration { return p.fixIssue(p.openIssue()).toPull })
		show("Finish to open pull request, "+suite.what, millis(took))
	}
}

// review has a maintainer leave that many comments on a pull request, and scripts a turn that replies to each.
func (p project) review(pull, comments int) {
	spec := localhub.ReviewSpec{State: localhub.ChangesRequested}
	for i := range comments {
		spec.Comments = append(spec.Comments, localhub.Inline{Path: "greet.sh", Line: 1, Body: fmt.Sprintf("Please quote all of it (%d).", i)})
	}
	p.hub.Hold()
	defer p.hub.Release()
	done := scripted.Finished{Summary: "The greeting is quoted."}
	for _, id := range p.repo.Review(maintainer, pull, spec).Comments {
		done.Replies = append(done.Replies, task.Reply{ID: id, Body: "Quoted.", Resolved: true})
	}
	p.model.play(scripted.Write("greet.sh", "echo \"Hello $1\"\n"), scripted.Finish(done))
}

func calls(b *bench) {
	p := b.newRig().serve().newProject(projectFiles(smallSources))
	p.fixIssue(p.openIssue()) // the token, and what the server learns of its App, outlast a turn
	count := func(what string, turn func()) {
		p.settle()
		before := len(p.hub.Requests())
		turn()
		p.settle()
		showCalls(what, p.hub.Requests()[before:])
	}
	var pull int
	count("first turn", func() { pull = p.fixIssue(p.openIssue()).pull })
	answer := func(pull, comments int) {
		p.review(pull, comments)
		p.await(pull, task.Satisfied)
	}
	count("feedback turn, one comment", func() { answer(pull, 1) })

	for _, people := range []int{1, 100} {
		issue := p.openIssue()
		for i := range 1000 {
			p.repo.Comment(fmt.Sprint("user", i%people), issue, "It happens here too.")
		}
		count(fmt.Sprintf("first turn, 1,000 comments by %d", people), func() { p.fixIssue(issue) })
	}
	pull = p.fixIssue(p.openIssue()).pull
	// More threads would wait for the next minute's allowance of writes.
	count("feedback turn, 25 threads", func() { answer(pull, 25) })
}

func showCalls(what string, requests []localhub.Request) {
	total := lo.CountValuesBy(requests, localhub.Request.Cost)
	show("GitHub API calls, "+what, figure{float64(len(requests) - total[localhub.ByGit]), "calls"})
	note("%d writes, %d reads, %d reads answered with 304, and %d requests by git",
		total[localhub.Writing], total[localhub.Reading], total[localhub.NotModified], total[localhub.ByGit])
}

// step measures the time from the model's answer to its next request, around one echo.
func step(b *bench) {
	const commands = 100
	files := projectFiles(smallSources)
	echoes := func(shell func(string) scripted.Step) []scripted.Step {
		return lo.Times(commands, func(i int) scripted.Step { return shell(fmt.Sprintf("echo $((%d + 1000))", i)) })
	}
	overhead := func(m *model, script *scripted.Server) figure {
		last := script.Requests()[commands].Last().Text
		require(strings.Contains(last, strconv.Itoa(commands-1+1000)), "the last command gave: %s", last)
		return millis(middle(m.gaps(commands)))
	}
	theirs := b.peer(codex.name, func(b *bench) figure {
		m := b.newModel()
		script := m.play(append(echoes(codex.shell), codex.end)...)
		b.run(codex.launch(b, m, b.clone(b.importProject(files))))
		return overhead(m, script)
	})
	p := b.newRig().serve().newProject(files)
	_, script := p.runSteps(echoes(scripted.Bash)...)
	compare("Overhead per step", overhead(p.model, script), theirs, stepFloor)
}
