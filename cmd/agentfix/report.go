package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/publish"
)

func printJSON(out io.Writer, result task.Result) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// printReport tells a person how a run ended. With inPlace, the change was meant for their checkout.
func printReport(out io.Writer, r task.Result, inPlace bool) error {
	var paragraphs []string
	section := func(title string, lines ...string) {
		switch body := strings.TrimSpace(strings.Join(lines, "\n")); {
		case body == "":
		case title == "":
			paragraphs = append(paragraphs, body)
		default:
			paragraphs = append(paragraphs, title+":\n  "+strings.ReplaceAll(body, "\n", "\n  "))
		}
	}
	section("", fmt.Sprintf("%s (%s)", publish.Headline(r.Outcome), r.Outcome))
	section("", r.Summary)
	section("", r.Reason, r.Remedy)
	section("Output", r.Log)
	section("Proof", proofLines(r.Proof)...)
	section("Grade", gradeLines(r.Criteria)...)
	if inPlace && r.PatchFile == "" && r.Outcome.Publishes() {
		section("Changed in your checkout", r.ChangedFiles...)
	} else {
		section("Files", r.ChangedFiles...)
	}
	section("Blocked hosts, which allow_hosts in .ai/config.yaml can allow", r.BlockedHosts...)
	section("Notes", r.Notes...)
	section("Usage", publish.DescribeUsage(r.Usage))
	section("Saved patch, for git apply", r.PatchFile)
	section("Branch", r.Branch)
	section("Pull request", r.PRURL)
	_, err := fmt.Fprintln(out, printable(strings.Join(paragraphs, "\n\n")))
	return err
}

func proofLines(proof *task.Proof) (lines []string) {
	if proof == nil {
		return nil
	}
	for _, warning := range proof.Warnings {
		lines = append(lines, "warning  "+warning.Text+" "+strings.Join(warning.Names, ", "))
	}
	for _, check := range proof.Checks {
		lines = append(lines, fmt.Sprintf("%s  %s. %s", check.Status, check.Name, check.Detail))
		if log := strings.TrimSpace(check.Log); log != "" && check.Status != task.Pass {
			lines = append(lines, "      "+strings.ReplaceAll(log, "\n", "\n      "))
		}
	}
	for _, test := range proof.ChangedTests {
		lines = append(lines, fmt.Sprintf("Existing test changed: %s. %s", test.Name, test.Reason))
	}
	for _, hunk := range proof.UntestedHunks {
		lines = append(lines, "No test notices the change at "+hunk.String())
	}
	return lines
}

func gradeLines(criteria []task.Judgement) (lines []string) {
	for _, j := range criteria {
		switch {
		case !j.Pass:
			lines = append(lines, "fail  "+j.Criterion, "      "+j.Evidence)
		case j.Overridden:
			lines = append(lines, "pass  "+j.Criterion+" (overridden by an instruction)")
		default:
			lines = append(lines, "pass  "+j.Criterion)
		}
	}
	return lines
}
