package markup

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"
)

// zeroWidthSpace breaks a word for GitHub and not for the reader.
const zeroWidthSpace = "\u200B"

// rewrite replaces the first group of pattern, in each match that has it.
type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

var (
	mention = rewrite{regexp.MustCompile(`(?:\B|_)(@+)[^\s@` + zeroWidthSpace + `]`), "${1}" + zeroWidthSpace}

	// everywhere holds in code too: markers are found by a search of the raw
	// text, and a squash merge turns a body into a commit message.
	everywhere = []rewrite{
		{regexp.MustCompile(`(?i)<!--\s*(agentfix):`), "${1}" + zeroWidthSpace},
		{regexp.MustCompile(`(?i)(?:^|[^a-z])(` + closingKeyword + `)[\s\p{Z}:*_~(<\[\]` + "`" + `]+(?:\[[^\]]*\]\(<?)?` + issueReference), "${1} issue"},
	}

	outsideCode = []rewrite{
		{regexp.MustCompile(`https?://[^\s<>()\[\]]*/(@)`), "%40"},
		// GitHub would take this backtick for part of the address, not for the start of code.
		{regexp.MustCompile("((?:://|www\\.)[^\\s<`]*)`"), "${1} "},
		mention,
		{regexp.MustCompile(`&(?:amp|lt|gt|quot);|(&)#?\w+;`), "&amp;"},
		{regexp.MustCompile(`(\\?<)(?:[!?/]|[A-Za-z][A-Za-z0-9-]*(?:[\s/>]|$))`), "&lt;"},
		{regexp.MustCompile(`(!+)\[`), ""},
		{regexp.MustCompile(`\](:)`), `\:`},
		{regexp.MustCompile(`(?m)^[\t\p{Zs}]*(/)\pL`), `\/`},
	}

	// inertParser knows neither HTML nor link definitions, and so reads a text
	// as GitHub will once outsideCode has escaped them.
	inertParser = parser.NewParser(
		parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithParagraphTransformers(util.Prioritized(extension.NewTableParagraphTransformer(), 200)),
	)
	needlessJoiner = regexp.MustCompile(`(^|[[:ascii:]\p{Zs}])[\x{200C}\x{200D}]+`)
	fenceMarks     = regexp.MustCompile("^ *(`{3,}|~{3,})")
)

func without(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
	return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return p.Value == unwanted })
}

// Defuse makes a model's Markdown safe to post between blank lines of a body
// or comment. It cannot then mention anyone, close an issue, forge one of our
// markers, give a command, load an image, or swallow the text after it. HTML
// is shown as typed, and images become links. Cut a text before defusing it.
func Defuse(md string) string {
	md = printable(md)
	// One rewrite can change what is code for another, so go on until nothing changes.
	const rounds = 8
	for range rounds {
		next := rewriteAll(md, everywhere, nil)
		next = rewriteAll(next, outsideCode, parse(inertParser, next).code())
		if next == md {
			return closeFence(md)
		}
		md = next
	}
	return Fence("", md)
}

// DefusePlain makes the same promise for a title or a commit message, where
// there is no Markdown and so no code span protects anything.
func DefusePlain(s string) string {
	return rewriteUntilStable(printable(s), append([]rewrite{mention}, everywhere...))
}

// printable drops the characters that could hide, reorder or split words. Joiners
// stay where they may belong to an emoji or to a script that needs them.
func printable(s string) string {
	s = strings.Map(func(r rune) rune {
		if isInvisible(r) && !unicode.Is(unicode.Join_Control, r) {
			return -1
		}
		return r
	}, normalize(s))
	return needlessJoiner.ReplaceAllString(s, "$1")
}

// rewriteUntilStable repeats rules, whose matches may overlap, until none applies.
func rewriteUntilStable(s string, rules []rewrite) string {
	for {
		next := rewriteAll(s, rules, nil)
		if next == s {
			return s
		}
		s = next
	}
}

// rewriteAll applies each rule once to the bytes that are not skipped.
func rewriteAll(s string, rules []rewrite, skipped selection) string {
	var edits []edit
	for _, rule := range rules {
		for _, at := range rule.pattern.FindAllStringSubmatchIndex(s, -1) {
			if at[2] >= 0 && (skipped == nil || !skipped[at[2]]) {
				edits = append(edits, edit{span{at[2], at[3]}, string(rule.pattern.ExpandString(nil, rule.with, s, at))})
			}
		}
	}
	return apply(s, edits)
}

// closeFence ends a code block that would run on into the text after md.
func closeFence(md string) string {
	last := parse(inertParser, md+"\n\nafter").root.LastChild()
	if last.Kind() != ast.KindFencedCodeBlock {
		return md
	}
	return strings.TrimSuffix(md, "\n") + "\n" + strings.TrimSpace(fenceMarks.FindString(md[last.Pos():]))
}
