package markup_test

import (
	"flag"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"github.com/agentfix/agentfix/internal/markup"
)

func TestMain(m *testing.M) {
	// The command line, which is parsed later, can still ask for other cases.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

func TestDefuse(t *testing.T) {
	for md, want := range map[string]string{
		"Thanks @someone and _@org/team_":            "Thanks @\u200Bsomeone and _@\u200Borg/team_",
		"`@`@someone":                                "`@`@\u200Bsomeone",
		"&#64;someone &commat;someone":               "&amp;#64;someone &amp;commat;someone",
		"https://x.test/@scope/name":                 "https://x.test/%40scope/name",
		"http://x.test/`a @someone`":                 "http://x.test/ `a @someone`",
		"Fixes #1, **closes**: o/r#2":                "Fixes issue #1, **closes issue**: o/r#2",
		"resolves [it](https://x.test/o/r/issues/3)": "resolves issue [it](https://x.test/o/r/issues/3)",
		"<!-- agentfix:status -->":                   "&lt;!-- agentfix\u200B:status -->",
		"`<!-- agentfix:status -->`":                 "`<!-- agentfix\u200B:status -->`",
		"Done.\n/fix --stop":                         "Done.\n\\/fix --stop",
		"![a](https://x.test/a.png)":                 "[a](https://x.test/a.png)",
		"<details><img src=x> List<T>":               "&lt;details>&lt;img src=x> List&lt;T>",
		"[x]: https://x.test":                        "[x]\\: https://x.test",
		"a\r\n~~~~go\r\nopen":                        "a\n~~~~go\nopen\n~~~~",
	} {
		if got := markup.Defuse(md); got != want {
			t.Errorf("Defuse(%q) = %q, want %q", md, got, want)
		}
	}
}

func TestDefuseLeavesOrdinaryWritingAlone(t *testing.T) {
	md := "## Cause\n\n`@cache` kept `a < b && c`, see #12, fixture/x#3 and <https://x.test>. Mail a@x.test if 1 < 2 & 3. 👩‍💻\n\n" +
		"```python\n@cache\ndef f(x: list[int]): return '<b>'\n/usr/bin\n```\n\n| a | b |\n|---|---|\n| `@c` | [d](https://x.test) `https://x.test` |\n"
	if got := markup.Defuse(md); got != md {
		t.Errorf("Defuse changed it to %q", got)
	}
}

// hostile draws texts from the pieces that Markdown, HTML and GitHub act on.
func hostile() *rapid.Generator[string] {
	piece := rapid.SampledFrom([]string{
		"@", "@someone", "someone", "&#64;", "&", "amp;", "Fixes", "closes:", " #1", "#", "o/r#2", "GH-3", "https://x.test/o/r/issues/4",
		"<!--", " agentfix:", "<!-- agentfix:status -->", "-->", "<", ">", "<details>", "<img src=x>", "<div", "</pre>", "<pre>",
		"`", "``", "```", "~~~", "\\", "!", "[", "]", "(", ")", "](", ":", "|", "\n|-|\n", "*", "_", "/fix", "\"",
		" ", "    ", "\t", "\n", "\n\n", "\r", "> ", "- ", "1. ", "===", "\u200B", "\u200D", "\u00A0", "\xff", "é",
	})
	return rapid.Map(rapid.SliceOfN(piece, 0, 24), func(pieces []string) string { return strings.Join(pieces, "") })
}

var (
	page        = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(renderer.WithUnsafe()))
	codeOrLink  = regexp.MustCompile(`(?s)<code.*?</code>|<a href.*?</a>`)
	inlineTag   = regexp.MustCompile(`</?(em|strong|del|br)>`)
	liveMention = regexp.MustCompile(`(^|\W)@[a-z]`)
	liveClosing = regexp.MustCompile(`(?i)\b(fixes|closes):?\s+(#|o/r#|GH-|https://x.test/o/r/issues/)\d`)
	liveMarker  = regexp.MustCompile(`<!--\s*agentfix:`)
	liveHTML    = regexp.MustCompile(`<(!|img|details|div)`)
)

func render(t *rapid.T, md string) string {
	var out strings.Builder
	if err := page.Convert([]byte(md), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// checkInert renders md in a comment, and returns the page.
func checkInert(t *rapid.T, md string) string {
	rendered := render(t, "before\n\n"+md+"\n\n# after")
	words := html.UnescapeString(inlineTag.ReplaceAllString(codeOrLink.ReplaceAllString(rendered, "<>"), " "))
	for fault, found := range map[string]bool{
		"mentions":            liveMention.MatchString(words),
		"closes":              liveClosing.MatchString(md) || liveClosing.MatchString(words),
		"forges a marker":     liveMarker.MatchString(md),
		"holds HTML":          liveHTML.MatchString(rendered),
		"swallows what comes": !strings.HasSuffix(rendered, "<h1>after</h1>\n"),
		"gives a command":     strings.Contains("\n"+markup.Mask(markup.Visible(md)), "\n/fix"),
		"is not UTF-8":        !utf8.ValidString(md),
	} {
		if found {
			t.Fatalf("%q %s:\n%s", md, fault, rendered)
		}
	}
	return rendered
}

func TestDefusedTextIsInertAndReadable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		md := hostile().Draw(t, "md")
		defused := markup.Defuse(md)
		checkInert(t, defused)
		for _, word := range []string{"someone", "Fixes", "details", "é"} {
			if strings.Count(defused, word) < strings.Count(md, word) {
				t.Fatalf("%q lost %q", defused, word)
			}
		}
	})
}

func TestPlainTextIsInertEvenInBackticks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := markup.DefusePlain(hostile().Draw(t, "text"))
		if liveMention.MatchString(got) || liveClosing.MatchString(got) || liveMarker.MatchString(got) {
			t.Fatalf("%q is live", got)
		}
	})
}

func TestNothingEscapesAFenceSpanOrCell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := hostile().Draw(t, "text")
		if got := checkInert(t, markup.Fence("", text)); strings.Count(got, "<pre>") != 1 || strings.Count(got, "<p>") != 1 {
			t.Fatalf("not one block: %s", got)
		}
		if got := checkInert(t, "a "+markup.Code("b"+text)+" c"); !strings.Contains(got, "<p>a <code>") || !strings.Contains(got, "</code> c</p>") {
			t.Fatalf("not one span: %s", got)
		}
		if got := checkInert(t, "|a|b|\n|-|-|\n| "+markup.Cell(text)+" | end |"); !strings.Contains(got, "<td>end</td>") {
			t.Fatalf("not one cell: %s", got)
		}
	})
}

func TestFenceDropsTerminalColours(t *testing.T) {
	if got, want := markup.Fence("text", "\x1b[31mFAIL\x1b[0m a\r\n"), "```text\nFAIL a\n```"; got != want {
		t.Errorf("Fence = %q, want %q", got, want)
	}
}

func TestHeadAndTailFitAndStayValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, limit := rapid.String().Draw(t, "text"), rapid.IntRange(0, 40).Draw(t, "limit")
		head, tail := markup.Head(text, limit), markup.Tail(text, limit)
		start, headCut := strings.CutSuffix(head, "[…]")
		end, tailCut := strings.CutPrefix(tail, "[…]")
		switch {
		case len(text) <= limit:
			if head != text || tail != text {
				t.Fatalf("cut what fits: %q, %q", head, tail)
			}
		case len(head) > limit || len(tail) > limit || !utf8.ValidString(head) || !utf8.ValidString(tail):
			t.Fatalf("too long or broken: %q, %q", head, tail)
		case !strings.HasPrefix(text, start) || !strings.HasSuffix(text, end) || limit >= 5 && (!headCut || !tailCut):
			t.Fatalf("not a marked part of the text: %q, %q", head, tail)
		}
	})
}

func TestReadersTakeAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		md := hostile().Draw(t, "md")
		visible := markup.Visible(md)
		if !utf8.ValidString(visible) || len(markup.Mask(visible)) != len(visible) {
			t.Fatalf("the mask does not line up with %q", visible)
		}
		for _, item := range append(markup.ListItems(md), markup.SectionItems(md, "someone")...) {
			if item == "" || strings.Contains(item, "\n") {
				t.Fatalf("item %q", item)
			}
		}
	})
}
