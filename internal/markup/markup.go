// Package markup reads and writes GitHub's Markdown.
//
// On the way in, it keeps from the model whatever the person who approved a
// text could not see. On the way out, it keeps a model's text inert: shown as
// written, but unable to act on GitHub. Every function is pure and takes any
// string, whatever its line endings.
package markup

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

var (
	// githubParser has the extensions that change what counts as code.
	githubParser = goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	lineEndings  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// normalize returns valid UTF-8 with LF line endings.
func normalize(s string) string {
	return lineEndings.Replace(strings.ToValidUTF8(s, "\uFFFD"))
}

// document is Markdown with its syntax tree.
type document struct {
	source string
	root   ast.Node
}

func parse(p parser.Parser, source string) document {
	return document{source, p.Parse(text.NewReader([]byte(source)))}
}

// descendants yields root and all below it, in the order of the source.
func descendants(root ast.Node) iter.Seq[ast.Node] {
	return func(yield func(ast.Node) bool) {
		_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering && !yield(n) {
				return ast.WalkStop, nil
			}
			return ast.WalkContinue, nil
		})
	}
}

// span is a range of bytes in a document's source.
type span struct{ start, end int }

func spanOf(segments *text.Segments) span {
	if segments.Len() == 0 {
		return span{}
	}
	return span{segments.At(0).Start, segments.At(segments.Len() - 1).Stop}
}

// selection says, for each byte of a source, whether it is selected.
type selection []bool

func (s selection) add(r span) {
	for i := r.start; i < r.end; i++ {
		s[i] = true
	}
}

// code selects the content of code blocks and code spans.
func (d document) code() selection {
	code := make(selection, len(d.source))
	for n := range descendants(d.root) {
		switch n := n.(type) {
		case *ast.CodeBlock, *ast.FencedCodeBlock:
			code.add(spanOf(n.Lines()))
		case *ast.Text:
			if n.Parent().Kind() == ast.KindCodeSpan {
				code.add(span{n.Segment.Start, n.Segment.Stop})
			}
		}
	}
	return code
}

// edit replaces a span with text.
type edit struct {
	span
	text string
}

// apply makes the edits. Of two that overlap, the later adds no text.
func apply(source string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		if e.start >= done {
			out.WriteString(source[done:e.start])
			out.WriteString(e.text)
		}
		done = max(done, e.end)
	}
	return out.String() + source[done:]
}
