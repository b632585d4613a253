package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
)

// The project is a script that greets, and gets the name wrong.
const (
	issueTitle  = "The greeting leaves out the name"
	issueBody   = "greet.sh prints only Hello, whatever name it is given."
	testCommand = "for t in tests/*.sh; do sh $t || exit 1; done"
)

var (
	fix = []scripted.Step{
		scripted.Write("tests/test_name.sh", "sh greet.sh you | grep -q you\n"),
		scripted.Write("greet.sh", "echo Hello \"$1\"\n"),
		scripted.Finish(scripted.Finished{Title: "Greet by name", Summary: "The name was never printed."}),
	}
	noChange = scripted.Finish(scripted.Finished{Outcome: string(task.NoChange), Summary: "Nothing needs to change."})
)

// projectFiles returns the project with that many more source files, fifty to a directory.
func projectFiles(sources int) map[string]string {
	files := map[string]string{
		".ai/config.yaml":     "test_command: " + testCommand + "\n",
		"README.md":           "Greets people.\n",
		"greet.sh":            "echo Hello\n",
		"tests/test_hello.sh": "sh greet.sh | grep -q Hello\n",
	}
	for i := range sources {
		files[fmt.Sprintf("src/area%d/part%d/file%d.c", i/2500, i/50, i)] = sourceFile(i, 20)
	}
	return files
}

func sourceFile(seed, lines int) string {
	var text []byte
	for line := range lines {
		text = fmt.Appendf(text, "int value_%d_%d(int n) { return n * %d; }\n", seed, line, (seed+1)*(line+7)%977)
	}
	return string(text)
}

// importProject returns a bare repository whose one commit holds the files.
func (b *bench) importProject(files map[string]string) string {
	dir := b.tempDir()
	stream := []byte("commit refs/heads/main\ncommitter maintainer <maintainer@example.com> 0 +0000\ndata 5\nBegin\n")
	for _, path := range slices.Sorted(maps.Keys(files)) {
		stream = fmt.Appendf(stream, "M 644 inline %s\ndata %d\n%s\n", path, len(files[path]), files[path])
	}
	writeFile(dir+"/stream", string(stream))
	b.run(launch{dir: dir, args: []string{"sh", "-c", "git init -q --bare -b main && git fast-import --quiet <stream"}})
	return dir
}

func (b *bench) clone(from string) (checkout string) {
	checkout = b.tempDir()
	b.run(launch{args: []string{"git", "clone", "--quiet", from, checkout}})
	return checkout
}

// project is a repository on a rig's hub.
type project struct {
	*rig
	repo *localhub.Repo
}

func (r *rig) newProject(files map[string]string) project {
	return project{r, r.hub.CreateRepo(localhub.RepoSpec{CloneOf: r.importProject(files), Writers: []string{maintainer}})}
}

func (p project) openIssue() int { return p.repo.OpenIssue(maintainer, issueTitle, issueBody) }

// settle lets the server finish clearing up after one turn before the next is timed.
func (p project) settle() {
	must(p.hub.Flush(p.ctx))
	p.pause(300 * time.Millisecond)
}

// label starts a turn, and returns when that was.
func (p project) label(issue int) time.Time {
	p.settle()
	began := time.Now()
	p.repo.Label(maintainer, issue, handlers.Label)
	return began
}

func (p project) ended(number int) bool {
	statuses := p.repo.TurnStatuses(number)
	return len(statuses) > 0 && statuses[0].Ended()
}

// await waits for the end of the first turn on an issue or pull request, and requires that outcome.
func (p project) await(number int, want task.Outcome) {
	must(p.hub.WaitFor(p.ctx, func() bool { return p.ended(number) }))
	status := p.repo.TurnStatuses(number)[0]
	require(status.State == string(want), "a turn should have ended as %s:\n%s", want, status.Body)
}

type fixResult struct {
	pull int
	// whole runs from the label to the turn's end, and toPull from the model's finish to the opening of the pull request.
	whole, toPull time.Duration
}

// fixIssue takes an issue from its label to the end of its turn.
func (p project) fixIssue(issue int) fixResult {
	p.model.play(fix...)
	before := len(p.repo.Pulls())
	began := p.label(issue)
	must(p.hub.WaitFor(p.ctx, func() bool { return len(p.repo.Pulls()) > before || p.ended(issue) }))
	opened := time.Now()
	p.await(issue, task.Satisfied)
	finished := p.model.times(len(fix))[len(fix)-1].answered
	return fixResult{p.repo.Pulls()[before].Number, time.Since(began), opened.Sub(finished)}
}

// runSteps has a turn take the steps and then change nothing. It returns when the turn was asked for.
func (p project) runSteps(steps ...scripted.Step) (began time.Time, script *scripted.Server) {
	script = p.model.play(append(slices.Clip(steps), noChange)...)
	issue := p.openIssue()
	began = p.label(issue)
	p.await(issue, task.NoChange)
	return began, script
}
