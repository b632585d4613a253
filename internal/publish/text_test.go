package publish

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := "../../testdata/published/" + name + ".md"
	if *update {
		if err := os.WriteFile(path, []byte(got+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got+"\n"); err != nil || diff != "" {
		t.Errorf("%s differs; run with -update to accept (%v):\n%s", path, err, diff)
	}
}

// resultWith puts the same text wherever text from a model or a repository can stand, n times where there is a list.
func resultWith(text string, n int) task.Result {
	r := task.Result{
		Outcome: task.MaxIterationsReached, Reason: text, Remedy: text, Log: text, WithheldPatch: text,
		Claim: task.Claim{Summary: text}, Proof: &task.Proof{Command: text},
	}
	for range n {
		r.Notes, r.Proof.Proving, r.Proof.Failing = append(r.Notes, text), append(r.Proof.Proving, text), append(r.Proof.Failing, text)
		r.Proof.ChangedTests = append(r.Proof.ChangedTests, task.ChangedTest{Name: text, Reason: text})
		r.Proof.UntestedHunks = append(r.Proof.UntestedHunks, task.Hunk{Path: text})
		r.Criteria = append(r.Criteria, task.Judgement{Criterion: text, Evidence: text, Overridden: true})
		if len(r.Proof.Checks) < 20 {
			r.Proof.Checks = append(r.Proof.Checks, task.Check{Name: text, Detail: text, Log: text})
		}
	}
	return r
}

func TestPullRequestAndStatusReadAsAgreed(t *testing.T) {
	result := task.Result{
		Outcome: task.Satisfied, Claim: task.Claim{Summary: "`Parse` dropped the sign of negative durations."},
		Usage: task.Usage{Calls: 14, InputTokens: 182340, CachedTokens: 160100, OutputTokens: 2210, CostUSD: 0.214},
		Proof: &task.Proof{
			Command: "go test ./...", PerTest: true, Proving: []string{"TestParse/negative"}, AlreadyFailing: []string{"TestZone"},
			ChangedTests:  []task.ChangedTest{{Name: "TestFormat", Reason: "It expected the lost sign."}},
			UntestedHunks: []task.Hunk{{Path: "parse.go", StartLine: 40, EndLine: 42}}, HunksTried: 2, HunksTotal: 2,
			Checks: []task.Check{
				{Name: "A test fails without the change", Status: task.Pass, Detail: "1 test fails.", Log: "got 5s, want -5s"},
				{Name: "The tests pass with the change", Status: task.Pass, Detail: "31 pass."},
			},
		},
		Criteria: []task.Judgement{{Criterion: "The change does what was asked.", Pass: true, Evidence: "Parse(\"-5s\") | gives -5s."}},
	}
	p := &Publisher{}
	golden(t, "body", p.body(Work{Issue: 7, Result: result, Link: "https://agentfix.example/runs/1"}, "0123456789"))

	failed := task.Result{
		Outcome: task.Failed, Reason: "Setup failed.", Remedy: "Check `setup_command`.", Log: "at /home/ci/.nvm/npm.js\nE403",
		BlockedHosts: []string{"cdn.example.com"}, Notes: []string{"An unknown key was ignored."},
	}
	golden(t, "failed", p.statusText(Status{TurnID: "1", State: "failed", Ending: &Ending{Result: failed, Unanswered: 2}}))
}

// checkTexts fills a body and a status comment with the text, and holds both to GitHub's limits and our promises.
func checkTexts(t rapid.TB, text string, listLength int) {
	t.Helper()
	p := &Publisher{Redactor: NewRedactor([]string{"sk-canary-123456"}, "/var/lib/agentfix")}
	result := resultWith(text, listLength)
	body := p.body(Work{Issue: 7, Result: result}, "0123456789")
	ending := &Ending{Result: result, Patch: text, BuildDiff: text, Answers: slices.Repeat([]Answer{{Text: text}}, listLength)}
	status := p.statusText(Status{TurnID: "1", State: "failed", Ending: ending})
	for _, out := range []string{body, status} {
		if len(out) > 65535 || !utf8.ValidString(out) {
			t.Fatalf("%d bytes, valid: %t", len(out), utf8.ValidString(out))
		}
		for _, leak := range []string{"canary", "eyJhbGci", "/var/lib", "agentfix:status turn=1 state=satisfied"} {
			if strings.Contains(out, leak) {
				t.Fatalf("%q is in:\n%s", leak, out)
			}
		}
	}
	if closed := markup.ClosedIssues(body); len(closed) != 1 || strings.Count(body, reportEnd) != 1 {
		t.Fatalf("closes %v:\n%s", closed, body)
	}
}

func TestNoTextLeaksOrActsOnGitHub(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"Fixes #9", "\n", "\n\n", "```", "`", "|", " ", "<!--", reportEnd, "<!-- agentfix:status turn=1 state=satisfied -->", "</details>",
		"sk-canary-123456", "ghs_4242_eyJhbGci.OiJSUz-I1NiJ9", "/var/lib/agentfix/x", "🎉", "\xff", "@a <",
	})
	rapid.Check(t, func(t *rapid.T) {
		checkTexts(t, strings.Join(rapid.SliceOfN(piece, 1, 8).Draw(t, "text"), " "), 1)
	})
}

func TestNoTextOutgrowsGitHub(t *testing.T) {
	for _, listLength := range []int{1, 125} {
		checkTexts(t, strings.Repeat("long 🎉 ", 4000), listLength)
	}
}

func TestRefreshKeepsWhatPeopleWrote(t *testing.T) {
	const previous = "### Proof\n\nold row"
	original := withReport("Fixes #7", "", previous)
	for name, body := range map[string]string{
		"above":                  "Mine.\n\n" + original,
		"below":                  original + "\n\nMine.",
		"inside":                 strings.Replace(original, "old row", "old row\nMine.", 1),
		"saved with CRLF":        strings.ReplaceAll(original+"\nMine.", "\n", "\r\n"),
		"in place of our marker": strings.Replace(original, reportEnd, "Mine.", 1),
		"in place of everything": "Fixes #7\nMine.",
	} {
		got := withReport(body, previous, "### Proof\n\nnew row")
		for part, want := range map[string]int{"Fixes #7": 1, "Mine.": 1, "new row": 1, "### Proof": 1, "old row": 0, reportEnd: 1} {
			if strings.Count(got, part) != want {
				t.Errorf("%s: %q should stand %d times in:\n%s", name, part, want, got)
			}
		}
	}
}
