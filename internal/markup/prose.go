package markup

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"golang.org/x/net/html"
)

// maskByte stands for each byte that Mask covers.
const maskByte = '\x00'

// quotingTags are the HTML for code and quotations.
var quotingTags = []string{"blockquote", "code", "kbd", "pre", "samp", "tt"}

// Prose returns only the author's own words: no quotes, code or hidden text.
func Prose(md string) string {
	return strings.TrimSpace(strings.ReplaceAll(Mask(Visible(md)), string(maskByte), ""))
}

// Mask replaces with NUL the quotes and code in a text that Visible returned. Line breaks
// and offsets stay as they are, so that the two can be read side by side.
func Mask(visible string) string {
	d := parse(githubParser, visible)
	quoted := make(selection, len(visible))
	d.selectQuoted(d.root, quoted)
	for _, element := range d.quotingElements() {
		quoted.add(element)
	}
	masked := []byte(visible)
	for i, covered := range quoted {
		if covered && masked[i] != '\n' {
			masked[i] = maskByte
		}
	}
	return string(masked)
}

// selectQuoted does not look inside what it selects, so deep quotes cost no more than flat ones.
func (d document) selectQuoted(n ast.Node, selected selection) {
	if quoted := d.quotedSpan(n); quoted != (span{}) {
		selected.add(quoted)
		return
	}
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		d.selectQuoted(child, selected)
	}
}

// quotedSpan returns the span of n, with its punctuation, if n is code or a quote.
func (d document) quotedSpan(n ast.Node) span {
	switch n.(type) {
	case *ast.CodeSpan:
		last, ok := n.LastChild().(*ast.Text)
		if !ok {
			return span{}
		}
		ticks := len(d.source[n.Pos():]) - len(strings.TrimLeft(d.source[n.Pos():], "`"))
		closing := last.Segment.Stop + strings.IndexByte(d.source[last.Segment.Stop:], '`')
		return span{n.Pos(), min(closing+ticks, len(d.source))}
	case *ast.Blockquote, *ast.CodeBlock, *ast.FencedCodeBlock:
		return span{d.lineStart(n), d.blockEnd(n)}
	default:
		return span{}
	}
}

// blockEnd is the start of the line on which the next block begins.
func (d document) blockEnd(n ast.Node) int {
	for ; n != nil; n = n.Parent() {
		for next := n.NextSibling(); next != nil; next = next.NextSibling() {
			if next.Pos() >= 0 {
				return d.lineStart(next)
			}
		}
	}
	return len(d.source)
}

func (d document) lineStart(n ast.Node) int {
	// A block's position counts tabs as columns, so it can overshoot; its first line cannot.
	at := min(max(n.Pos(), 0), len(d.source))
	if n.Kind() != ast.KindFencedCodeBlock && n.Lines().Len() > 0 {
		at = n.Lines().At(0).Start
	}
	return strings.LastIndexByte(d.source[:at], '\n') + 1
}

func (d document) quotingElements() []span {
	var elements []span
	depth := 0
	for token := range d.htmlTokens() {
		switch {
		case !slices.Contains(quotingTags, token.Data):
		case token.Type == html.StartTagToken:
			if depth++; depth == 1 {
				elements = append(elements, span{token.start, len(d.source)})
			}
		case token.Type == html.EndTagToken && depth > 0:
			if depth--; depth == 0 {
				elements[len(elements)-1].end = token.end
			}
		}
	}
	return elements
}
