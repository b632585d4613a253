package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/internal/scripted"
)

// step measures the time from the model's answer to its next request, around one echo.
func step(b *bench) {
	files, commands := projectFiles(smallSources), make([]string, 100)
	for i := range commands {
		commands[i] = fmt.Sprintf("echo $((%d + 1000))", i)
	}
	overhead := func(m *model, script *scripted.Server) figure {
		last := script.Requests()[len(commands)].Last().Text
		require(strings.Contains(last, strconv.Itoa(len(commands)-1+1000)), "the last command gave: %s", last)
		return millis(percentile(m.gaps(len(commands)), 50))
	}
	theirs := b.peer(codex.name, func(b *bench) figure {
		m := b.newModel()
		script := m.play(append(toSteps(commands, codex.shell), codex.end)...)
		checkout, _ := b.clone(b.importProject(files))
		b.run(codex.launch(b, m, checkout))
		return overhead(m, script)
	})
	p := b.newRig().serve().newProject("small", files)
	_, script := p.runSteps(toSteps(commands, scripted.Bash)...)
	compare("Overhead per step", overhead(p.model, script), theirs, stepFloor)
}

func toSteps(commands []string, step func(string) scripted.Step) (steps []scripted.Step) {
	for _, command := range commands {
		steps = append(steps, step(command))
	}
	return steps
}
