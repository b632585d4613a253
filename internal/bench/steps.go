package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/scripted"
)

func step(b *bench) {
	files, commands := projectFiles(smallSources), make([]string, 100)
	for i := range commands {
		commands[i] = fmt.Sprintf("echo $((%d + 1000))", i)
	}
	overhead := func(m *model, script *scripted.Server) figure {
		last := script.Requests()[len(commands)].Last().Text
		insist(strings.Contains(last, strconv.Itoa(len(commands)-1+1000)), "the last command gave: %s", last)
		return millis(percentile(m.gaps(len(commands)), 50))
	}
	of := func(a agentPeer) rival {
		return b.peer(a.name, func(b *bench) figure { return overhead(a.look(b, files, commands)) })
	}
	p := b.newRig().serve().newProject("small", files)
	// The two take turns, since the machine's speed drifts by more than the margin.
	type round struct {
		ours   figure
		theirs rival
	}
	rounds := make([]round, 7)
	for i := range rounds {
		rounds[i].theirs = of(pi)
		_, script := p.look(each(commands, scripted.Bash)...)
		rounds[i].ours = overhead(p.model, script)
	}
	ratio := func(r round) float64 { return r.ours.value / r.theirs.value }
	slices.SortFunc(rounds, func(x, y round) int { return cmp.Compare(ratio(x), ratio(y)) })
	middle := rounds[len(rounds)/2]
	compare("Overhead per step", middle.ours, middle.theirs, target{atMost: 0.5})
	if middle.theirs.value > 0 {
		note("the median of %d rounds, which went from %.2fx to %.2fx", len(rounds), ratio(rounds[0]), ratio(rounds[len(rounds)-1]))
	}
	compare("  beside a peer with a sandbox", middle.ours, of(codex), target{})
}

func bytesSent(b *bench) {
	const counting = "seq -f 'compiling unit %06g' 50000"
	bytesSentAround(b, "lines that all differ", counting+" | tr 0-9 a-j")
	bytesSentAround(b, "lines that count", counting)
}

// bytesSentAround has one step print the noise, an error line, and the noise again.
func bytesSentAround(b *bench, kind, noise string) {
	const errorLine, counted, floodAt = "error: the widget has no handle", 20, 4
	files := projectFiles(smallSources)
	files["src/long.c"] = sourceFile(0, 300)
	files["build.sh"] = noise + "; echo '" + errorLine + "'; " + noise + "\n"
	commands := make([]string, counted)
	for i := range commands {
		commands[i] = fmt.Sprintf("head -n 3 src/area0/part0/file%d.c", i)
	}
	commands[floodAt] = "sh build.sh"
	// One more step, which is not counted, shows what becomes of an ordinary file.
	commands = append(commands, "cat src/long.c")

	sent := func(who string, script *scripted.Server) (total figure, complete bool) {
		requests := script.Requests()
		for _, request := range requests[:counted+1] {
			total = figure{total.value + float64(len(request.Raw))/1000, "KB"}
		}
		text, whole := requests[len(commands)].Text(), true
		for line := range strings.Lines(files["src/long.c"]) {
			whole = whole && strings.Contains(text, strings.TrimSpace(line))
		}
		note("%s: first request %d bytes; kept the error line: %t; kept a 300-line file whole: %t",
			who, len(requests[0].Raw), strings.Contains(text, errorLine), whole)
		return total, whole && strings.Contains(text, errorLine)
	}
	theirs := b.peer(mini.name, func(b *bench) figure {
		_, script := mini.look(b, files, commands)
		total, _ := sent(mini.name, script)
		return total
	})
	_, script := b.newRig().serve().newProject("small", files).look(each(commands, scripted.Bash)...)
	ours, complete := sent("agentfix", script)
	insist(complete, "the model was not shown all that it needs")
	compare("Bytes sent in 20 steps, with 2 MB of "+kind, ours, theirs, target{atMost: 0.8})
}

// stepKinds times the steps that a real turn is made of, through each provider's API. The conversation grows to 500 KB.
func stepKinds(b *bench) {
	const rounds = 40
	files := projectFiles(smallSources)
	var steps []scripted.Step
	for i := range rounds {
		name := fmt.Sprintf("src/long%d.c", i)
		files[name] = sourceFile(i, 200)
		steps = append(steps, scripted.Bash("cat "+name), scripted.Edit(name, "_100(int n)", "_100(long n)"), scripted.Write(name+".new", sourceFile(i, 50)))
	}
	for _, api := range []string{"chat", "responses", "anthropic"} {
		r := b.newRig()
		env := []string{"OPENAI_API=" + api}
		if api == "anthropic" {
			env = []string{"LLM_PROVIDER=anthropic", "ANTHROPIC_API_KEY=any", "ANTHROPIC_MODEL=scripted", "ANTHROPIC_BASE_URL=" + r.model.url}
		}
		_, script := r.serve(env...).newProject("small", files).look(steps...)
		insist(!strings.Contains(script.Requests()[len(steps)].Text(), "Error: "), "a tool failed")
		gaps := r.model.gaps(len(steps))
		for kind, what := range []string{"reading 9 KB", "an edit", "a new file"} {
			var ofKind []time.Duration
			for i := kind; i < len(gaps); i += 3 {
				ofKind = append(ofKind, gaps[i])
			}
			show(fmt.Sprintf("A step through %s: %s", api, what), millis(percentile(ofKind, 50)))
		}
		r.server.stop()
	}
}
