package publish

import (
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
)

const (
	reportStart = "<!-- agentfix:report -->"
	reportEnd   = "<!-- agentfix:end -->"
	// reportBytes leaves room, of the 65,536 characters in a body, for the summary and for people.
	reportBytes    = 32 << 10
	listedCriteria = 30
	listedTests    = 20
)

// report is what the templates show of proof, grade and cost.
type report struct {
	task.Result
	Commit string
	Run    task.Usage
	Link   string
	// Brief leaves out the logs and the lists of names.
	Brief bool
}

// Judged returns the criteria to list, the failed ones first.
func (r report) Judged() []task.Judgement {
	passed, failed := lo.FilterReject(r.Criteria, func(j task.Judgement, _ int) bool { return j.Pass })
	return append(failed, passed...)[:min(len(r.Criteria), listedCriteria)]
}

// Declared returns the changed tests to list.
func (r report) Declared() []task.ChangedTest {
	return r.Proof.ChangedTests[:min(len(r.Proof.ChangedTests), listedTests)]
}

// Hunks returns where the untested hunks are.
func (r report) Hunks() []string {
	return lo.Map(r.Proof.UntestedHunks, func(hunk task.Hunk, _ int) string { return hunk.String() })
}

// Report is the part of a pull request's body that each turn rewrites.
func (p *Publisher) Report(w Work, commit string) string {
	r := report{Result: w.Result, Commit: commit, Run: w.Earlier.Plus(w.Result.Usage), Link: w.Link}
	text := render(p.Redactor, "report.md.tmpl", r)
	if r.Brief = len(text) > reportBytes; r.Brief {
		text = render(p.Redactor, "report.md.tmpl", r)
	}
	return text
}

func (p *Publisher) body(w Work, commit string) string {
	if old := w.Replaces; old != nil {
		return render(p.Redactor, "replaces", old.Number) + "\n\n" + withReport(old.Body, old.Report, p.Report(w, commit))
	}
	return withReport(render(p.Redactor, "body.md.tmpl", w), "", p.Report(w, commit))
}

// withReport puts the next report where the previous one is. Lines that
// someone added to the previous one are kept, below the new one.
func withReport(body, previous, next string) string {
	before, rest, _ := strings.Cut(body, reportStart)
	inside, after, closed := strings.Cut(rest, reportEnd)
	if !closed && previous == "" {
		inside, after = "", "\n\n"+rest
	}
	ours := map[string]bool{"": true}
	for line := range strings.Lines(previous + "\n" + next) {
		ours[strings.TrimSpace(line)] = true
	}
	var theirs strings.Builder
	for line := range strings.Lines(inside) {
		if previous != "" && !ours[strings.TrimSpace(line)] {
			theirs.WriteString(strings.TrimRight(line, "\r\n") + "\n")
		}
	}
	if theirs.Len() > 0 {
		after = "\n\n" + theirs.String() + after
	}
	return strings.TrimSpace(strings.TrimRight(before, "\r\n") + "\n\n" + reportStart + "\n\n" + next + "\n\n" + reportEnd + after)
}
