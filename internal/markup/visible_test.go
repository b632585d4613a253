package markup_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/internal/markup"
)

func TestVisibleDropsWhatReadersCannotSee(t *testing.T) {
	for name, tc := range map[string]struct{ md, want string }{
		"inline comment":          {"a <!-- hidden --> b", "a  b"},
		"comment over paragraphs": {"a\r\n<!-- one\r\n\r\ntwo -->\r\nb", "a\n\nb"},
		"unclosed comment":        {"a\n<!-- hidden\n\nmore", "a\n"},
		"comment past its block":  {"<div><!--\n\nhidden\n\n--></div>b", "<div></div>b"},
		"comment in a script":     {"<script><!-- hidden --></script>", "<script></script>"},
		"comment in a quote":      {"> a\n> <!-- one\n> two -->\n> b", "> a\n> \n> b"},
		"comment in a table":      {"|a|\n|-|\n|b<!-- hidden -->|", "|a|\n|-|\n|b|"},
		"instruction and CDATA":   {"a <?hidden?> <![CDATA[hidden]]> <!X hidden>", "a   "},
		"unclosed tag":            {"a\n\n<div hidden words", "a\n\n"},
		"definition as a comment": {"a\n\n[//]: # (hidden)\n[x]: <> \"hidden\"", "a\n\n\n"},
		"title of a definition":   {"[a][x]\n\n[x]: /url \"hidden\"\n[x]: /hidden", "[a][x]\n\n[x]: /url\n"},
		"link title":              {`[a](/url "hidden") [b](/url 'hidden')`, "[a](/url) [b](/url)"},
		"link without text":       {"a[](<hidden words>)", "a"},
		"alt text":                {"![hidden words](/a.png)", "![](/a.png)"},
		"attributes":              {`<img alt="hidden" src="/a.png"> <a title='hidden' href="/b">b</a>`, `<img src="/a.png"> <a href="/b">b</a>`},
		"fence's info":            {"```go hidden words\na\n```", "```go\na\n```"},
		"shapeless characters":    {"\uFEFFa\u200Bb\u202Ec\u00ADd\x1be&#8203;f&#xE0041;", "abcdef"},
		"tag characters in code":  {"`a\U000E0041`", "`a`"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := markup.Visible(tc.md); got != tc.want {
				t.Errorf("Visible(%q) = %q, want %q", tc.md, got, tc.want)
			}
		})
	}
}

func TestVisibleKeepsWhatReadersSee(t *testing.T) {
	for _, md := range []string{
		"```html\n<!-- shown -->\n<a title=\"x\">\u200B\n[x]: # (y)\n```",
		"    <!-- shown -->\n",
		"Write `<!-- this -->` or `[a](b \"c\")`.",
		"1 < 2, a <!-- that never closes, List<String>, &amp; and ❤️ 日本語",
		"<details><summary>Log</summary>\n\ntext\n\n</details>",
	} {
		if got := markup.Visible(md); got != md {
			t.Errorf("Visible(%q) = %q", md, got)
		}
	}
}

func TestProseHoldsOnlyTheAuthorsWords(t *testing.T) {
	md := "> quoted\nlazily\n\nmine `code` <!-- hidden -->too\n\n```\nfenced\n```\n- listed\n  > nested\n- <code>tagged</code>last\n\n<pre>\nblock\n</pre>\n\n\tindented"
	if got, want := strings.Join(strings.Fields(markup.Prose(md)), " "), "mine too - listed - last"; got != want {
		t.Errorf("Prose = %q, want %q", got, want)
	}
}

func TestListItems(t *testing.T) {
	md := "# Rubric\r\n\r\n- [ ] Has `a  test`\r\n  on two lines\r\n- Handles:\r\n  1. nil\r\n  2. empty\r\n* Last:\r\n-\r\n\r\n<!--\r\n- hidden\r\n-->\r\n```\r\n- code\r\n```"
	want := []string{"Has `a test` on two lines", "Handles: nil", "Handles: empty", "Last:"}
	if diff := cmp.Diff(want, markup.ListItems(md)); diff != "" {
		t.Error(diff)
	}
}

func TestSectionItemsEndWithTheSection(t *testing.T) {
	for _, md := range []string{
		"- before\n\n## Acceptance Criteria\nIt must:\n- one\n### Detail\n- two\n## Notes\n- after",
		"Acceptance criteria\n---\n1. one\n2. two\n# Notes\n- after",
		"### ✅ Acceptance criteria:\n\n- [x] one\n- [ ] two",
		"##\u00a0Acceptance\u00a0criteria\n-\u00a0one\n-\u00a0two",
		"Some text.\n**Acceptance criteria:**\n- one\n- two\n\nNotes:\n- after",
	} {
		if diff := cmp.Diff([]string{"one", "two"}, markup.SectionItems(md, "Acceptance criteria")); diff != "" {
			t.Errorf("%q: %s", md, diff)
		}
	}
	if got := markup.SectionItems("We have no acceptance criteria\n- one", "Acceptance criteria"); got != nil {
		t.Errorf("a sentence was taken for a heading: %q", got)
	}
}

func TestImageURLs(t *testing.T) {
	md := "![a](https://x.test/1) ![b][r] ![again](https://x.test/1) ![local](a.png) `![](https://x.test/code)`\n" +
		"<!-- ![](https://x.test/hidden) -->\n<img width=\"9\" src=\"https://x.test/3?a=1&amp;b=2\" />\n\n[r]: https://x.test/2"
	if diff := cmp.Diff([]string{"https://x.test/1", "https://x.test/2", "https://x.test/3?a=1&b=2"}, markup.ImageURLs(md)); diff != "" {
		t.Error(diff)
	}
}

func TestClosedIssues(t *testing.T) {
	md := "Fixes #1, closes: o/r.js#2 and **RESOLVED** https://git.test/o/r/issues/3. Fix GH-4, fixes #1.\n" +
		"See #5, prefix #6, `fixes #7` <!-- Fixes #8 -->"
	want := []markup.IssueRef{{Number: 1}, {Repository: "o/r.js", Number: 2}, {Repository: "o/r", Number: 3}, {Number: 4}}
	if diff := cmp.Diff(want, markup.ClosedIssues(md)); diff != "" {
		t.Error(diff)
	}
}
