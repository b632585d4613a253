package discussion

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agentfix/agentfix/internal/fuzztest"
)

func TestOnlyBarePraiseIsThanks(t *testing.T) {
	for body, want := range map[string]bool{
		"LGTM": true, "Looks good to me, thanks!": true, "👍": true, ":+1:": true, "Thanks for the quick fix @agentfix": true,
		"Nice work 🎉": true, "ship it": true, "Thank you very much.": true, "Great stuff, thanks for the PR!": true,
		"LGTM, but rename x": false, "Thanks, fix this": false, "Is this ok?": false, "👎": false, "-1": false, "no": false,
		"ok, change it": false, "not good": false, "名前を変えてください": false, "```suggestion\n```": false, "this too": false,
		"![screenshot](https://example.com/a.png)": false,
	} {
		if got := isThanks(body); got != want {
			t.Errorf("isThanks(%q) = %t", body, got)
		}
	}
}

func TestCommentIsForOthersOnlyIfAllOfItIs(t *testing.T) {
	for body, want := range map[string]bool{
		"@reviewer what do you think?": true, "cc @org/team": true, "@dependabot rebase": true, "/retest": true, "/assign @reviewer\n/lgtm": true,
		"> rename it\n\n@reviewer agreed?": true,
		"@agentfix rename it":              false, "@reviewer said so, @AgentFix[bot]: rename it": false, "Rename it, as @reviewer says": false,
		"@reviewer thanks.\n\nAlso rename it.": false, "/fix rename it": false, "/api returns 500 when the body is empty": false,
		"@pytest.mark.parametrize would be shorter": false, "@lru_cache(1) would do": false, "Thanks @reviewer.": false, "cc @reviewer.": true,
		"`@decorator` is missing": false, "@reviewer\n```suggestion\nx\n```": false,
	} {
		if got := IsForOthers(body, "agentfix[bot]"); got != want {
			t.Errorf("IsForOthers(%q) = %t", body, got)
		}
	}
}

func TestExcerptKeepsErrorsAndTellsFailuresApart(t *testing.T) {
	log := func(failure string) string {
		noise := strings.Repeat("2027-01-01T10:00:00.1234567Z downloading\r\n", 5000)
		return noise + "\x1b[31m" + failure + "\x1b[0m\n" + noise + "##[error]Process completed with exit code 1.\nCleaning up\n"
	}
	text, signature := excerpt(log("--- FAIL: TestAdd (0.01s) calc_test.go:12: got 3"))
	if !strings.Contains(text, "\n--- FAIL: TestAdd") || strings.Contains(text, "Cleaning") || strings.Contains(text, "2027") || len(text) > 2000 {
		t.Errorf("got:\n%s", text)
	}
	if _, again := excerpt(log("--- FAIL: TestAdd (0.25s) calc_test.go:15: got 3")); again != signature {
		t.Error("another duration and line made it another failure")
	}
	if _, other := excerpt(log("--- FAIL: TestAdd (0.01s) calc_test.go:12: got 5")); other == signature {
		t.Error("another result counts as the same failure")
	}
}

func FuzzExcerptIsShortValidText(f *testing.F) {
	f.Add(strings.Repeat("FAIL "+strings.Repeat("é", 400)+"\n", 100))
	fuzztest.Seed(f, "error: \xff\n##[error]x\n",
		"2026-01-02T03:04:05.1234567Z ##[group]Run make\n2026-01-02T03:04:06.1234567Z \x1b[31m--- FAIL: TestAdd (0.01s)\x1b[0m\n##[endgroup]\n")
	f.Fuzz(func(t *testing.T, log string) {
		if text, _ := excerpt(log); len(text) > excerptBytes+1 || !utf8.ValidString(text) {
			t.Errorf("got %d bytes: %q", len(text), text)
		}
	})
}
