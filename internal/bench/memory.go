package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/scripted"
)

const (
	turnsAtOnce = 50
	stepsFirst  = 5
)

// gate scripts any number of conversations to take a few steps each, and then to wait on the model.
type gate struct {
	waiting atomic.Int64
	opened  chan struct{}
}

func newGate(m *model, shell func(string) scripted.Step, end scripted.Step) *gate {
	g := &gate{opened: make(chan struct{})}
	m.play(scripted.Forever(scripted.Func(func(ctx context.Context, request scripted.Request) scripted.Step {
		results := lo.CountBy(request.Messages, func(m scripted.Message) bool { return m.Role == "tool" })
		if results < stepsFirst {
			return shell(fmt.Sprintf("cat src/area0/part0/file%d.c", results))
		}
		if !strings.Contains(request.Last().Text, "int value_") {
			return scripted.Status(400, "the file was not read: "+request.Last().Text)
		}
		g.waiting.Add(1)
		select {
		case <-g.opened:
		case <-ctx.Done():
		}
		return end
	})))
	return g
}

// memoryPerTurn is the memory of the processes, for each of n conversations, once all wait.
func (g *gate) memoryPerTurn(b *bench, n int, processes ...*process) figure {
	b.pollUntil(func() bool {
		for _, p := range processes {
			p.requireAlive()
		}
		return g.waiting.Load() == int64(n)
	})
	b.pause(2 * time.Second)
	total := lo.SumBy(processes, (*process).memory)
	close(g.opened)
	return mebibytes(total / n)
}

func memory(b *bench) {
	files := projectFiles(smallSources)
	var peers []peerFigure
	for _, a := range []agentPeer{codex, pi, mini} {
		name, atOnce := a.name, turnsAtOnce
		if a.name == mini.name {
			name, atOnce = a.name+", 10 at once", 10 // fifty would need over 10 GB
		}
		peers = append(peers, b.peer(name, func(b *bench) figure {
			m, origin := b.newModel(), b.importProject(files)
			g := newGate(m, a.shell, a.end)
			processes := lo.Times(atOnce, func(int) *process { return b.start(a.launch(b, m, b.clone(origin))) })
			return g.memoryPerTurn(b, atOnce, processes...)
		}))
	}

	p := b.newRig().serve(fmt.Sprint("AGENTFIX_WORKERS=", turnsAtOnce)).newProject(files)
	g := newGate(p.model, scripted.Bash, noChange)
	for range turnsAtOnce {
		p.repo.OpenIssue(maintainer, issueTitle, issueBody, handlers.Label)
	}
	ours := g.memoryPerTurn(b, turnsAtOnce, p.server)
	// A peer that was not measured sorts first and leaves no verdict, since it might be the best.
	slices.SortFunc(peers, func(a, b peerFigure) int { return cmp.Compare(a.value, b.value) })
	compare("Memory per turn, 50 at once, the server's included", ours, peers[0], memoryFloor)
	for _, theirs := range peers[1:] {
		compare("  beside another peer", ours, theirs, noFloor)
	}
}

func idle(b *bench) {
	r := b.newRig().serve()
	b.pause(3 * time.Second)
	show("Idle memory", mebibytes(r.server.resident()))
}
