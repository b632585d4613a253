package markup

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
)

var (
	linkTitle     = regexp.MustCompile(`\]\(\s*\S*?(\s+(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\((?:\\.|[^)\\])*\)))\s*\)`)
	emptyLink     = regexp.MustCompile(`^\[\]\([^)]*\)`)
	entityOrRune  = regexp.MustCompile(`&#?\w+;|[^\n\t -~]`)
	afterLanguage = regexp.MustCompile(`[ \t].*`)
)

// Visible drops what a reader on GitHub cannot see: HTML comments and
// attributes, unused link definitions, link titles, alt text and characters
// without a shape. Addresses of links and images stay. Code stays whole, but
// for the characters that can spell out a hidden message.
func Visible(md string) string {
	d := parse(githubParser, normalize(md))
	edits := slices.Concat(d.hiddenHTML(), d.hiddenSyntax(), d.hiddenOutsideCode())
	return strings.Map(func(r rune) rune {
		if encodesBytes(r) {
			return -1
		}
		return r
	}, apply(d.source, edits))
}

func (d document) hiddenHTML() []edit {
	var edits []edit
	for token := range d.htmlTokens() {
		switch {
		case token.Type == html.CommentToken || token.Type == html.DoctypeToken:
			edits = append(edits, edit{span: token.span})
		case strings.ContainsAny(d.source[token.start:token.end], " \t\n"):
			token.Attr = slices.DeleteFunc(token.Attr, func(a html.Attribute) bool {
				return a.Key != "href" && a.Key != "src"
			})
			edits = append(edits, edit{token.span, token.String()})
		}
	}
	return edits
}

func (d document) hiddenSyntax() []edit {
	var edits []edit
	used := d.usedLabels()
	for n := range descendants(d.root) {
		switch n := n.(type) {
		case *ast.LinkReferenceDefinition:
			definition := edit{span: spanOf(n.Lines())}
			if label := util.ToLinkReference(n.Label); used[label] {
				definition.text = "[" + string(n.Label) + "]: " + string(n.Destination)
				delete(used, label) // Only the first definition counts.
			}
			edits = append(edits, definition)
		case *ast.FencedCodeBlock:
			if n.Info != nil {
				info := span{n.Info.Segment.Start, n.Info.Segment.Stop}
				edits = append(edits, edit{info, afterLanguage.ReplaceAllString(d.source[info.start:info.end], "")})
			}
		case *ast.Image:
			if n.Reference == nil || n.Reference.Type == ast.ReferenceLinkFull {
				edits = append(edits, altText(n)...)
			}
		case *ast.Link:
			edits = append(edits, edit{span: span{n.Pos(), n.Pos() + len(emptyLink.FindString(d.source[n.Pos():]))}})
		}
	}
	return edits
}

func (d document) usedLabels() map[string]bool {
	used := map[string]bool{}
	for n := range descendants(d.root) {
		var reference *ast.ReferenceLink
		switch n := n.(type) {
		case *ast.Link:
			reference = n.Reference
		case *ast.Image:
			reference = n.Reference
		}
		if reference != nil {
			used[util.ToLinkReference(reference.Value)] = true
		}
	}
	return used
}

func altText(image *ast.Image) []edit {
	var edits []edit
	for n := range descendants(image) {
		if words, ok := n.(*ast.Text); ok {
			edits = append(edits, edit{span: span{words.Segment.Start, words.Segment.Stop}})
		}
	}
	return edits
}

func (d document) hiddenOutsideCode() []edit {
	var edits []edit
	code := d.code()
	for _, at := range linkTitle.FindAllStringSubmatchIndex(d.source, -1) {
		if !code[at[0]] {
			edits = append(edits, edit{span: span{at[2], at[3]}})
		}
	}
	for _, at := range entityOrRune.FindAllStringIndex(d.source, -1) {
		if !code[at[0]] && strings.ContainsFunc(html.UnescapeString(d.source[at[0]:at[1]]), isInvisible) {
			edits = append(edits, edit{span: span{at[0], at[1]}})
		}
	}
	return edits
}

// isInvisible reports whether r leaves no mark on the page.
func isInvisible(r rune) bool {
	const emojiStyle = '\uFE0F'
	if r == '\n' || r == '\t' || r == emojiStyle {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// encodesBytes reports whether r is a tag character or one of the variation
// selectors beside them, which map one to one onto bytes.
func encodesBytes(r rune) bool { return r >= 0xE0000 && r <= 0xE0FFF }
