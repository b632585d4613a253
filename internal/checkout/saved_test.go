package checkout

import "testing"

func TestSavedWorkIsContinuedOnlyByTheSameTask(t *testing.T) {
	prompt := savedWork{Checkout: "/calc", InPlace: true, Base: "base", Workflow: "fix-bug", Prompt: "Make add add."}
	issue := savedWork{Checkout: "/calc", Base: "main", Workflow: "fix-bug", Issue: "issues/7", Prompt: "Be brief."}
	for name, tc := range map[string]struct {
		earlier savedWork
		change  func(*savedWork)
		want    bool
	}{
		"the prompt with an answer":        {prompt, func(w *savedWork) { w.Prompt += " Leave neg alone." }, true},
		"another prompt":                   {prompt, func(w *savedWork) { w.Prompt = "Another task." }, false},
		"the prompt in another workflow":   {prompt, func(w *savedWork) { w.Workflow = "add-feature" }, false},
		"the prompt for a pull request":    {prompt, func(w *savedWork) { w.InPlace = false }, false},
		"the issue, however it is asked":   {issue, func(w *savedWork) { w.Prompt, w.Workflow = "", "work-issue" }, true},
		"another issue":                    {issue, func(w *savedWork) { w.Issue = "issues/8" }, false},
		"the issue in another checkout":    {issue, func(w *savedWork) { w.Checkout = "/copy" }, false},
		"the issue on another base branch": {issue, func(w *savedWork) { w.Base = "release" }, false},
	} {
		later := tc.earlier
		tc.change(&later)
		if got := later.continues(tc.earlier); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
