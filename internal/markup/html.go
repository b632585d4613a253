package markup

import (
	"iter"
	"strings"

	"github.com/yuin/goldmark/ast"
	"golang.org/x/net/html"
)

// htmlToken is a tag or a comment, and where it stands in the source.
type htmlToken struct {
	html.Token
	span
}

// htmlTokens yields the tags and comments that lie outside code, as a browser
// would read them. A tag that never ends hides what follows, so it counts as a comment.
func (d document) htmlTokens() iter.Seq[htmlToken] {
	return func(yield func(htmlToken) bool) {
		read := 0 // A comment can run on past its own block.
		for n := range descendants(d.root) {
			raw := rawHTML(n)
			for _, token := range d.tokenize(span{max(raw.start, read), raw.end}) {
				read = token.end
				if !yield(token) {
					return
				}
			}
		}
	}
}

func rawHTML(n ast.Node) span {
	switch n := n.(type) {
	case *ast.RawHTML:
		return spanOf(n.Segments)
	case *ast.HTMLBlock:
		block := spanOf(n.Lines())
		if n.HasClosure() {
			block.end = n.ClosureLine.Stop
		}
		return block
	default:
		return span{}
	}
}

func (d document) tokenize(raw span) []htmlToken {
	if raw.start >= raw.end {
		return nil
	}
	var tokens []htmlToken
	tokenizer := html.NewTokenizer(strings.NewReader(d.source[raw.start:]))
	for at := raw.start; at < raw.end; {
		kind := tokenizer.Next()
		token := htmlToken{span: span{at, at + len(tokenizer.Raw())}}
		if kind == html.ErrorToken {
			token.Type, token.end = html.CommentToken, raw.end
			return append(tokens, token)
		}
		tokenizer.NextIsNotRawText() // GitHub shows <script> and its like as text.
		if kind != html.TextToken {
			token.Token = tokenizer.Token()
			tokens = append(tokens, token)
		}
		at = token.end
	}
	return tokens
}
