package markup

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
)

var checkbox = regexp.MustCompile(`^\[[ xX]\](\s+|$)`)

// ListItems returns each visible list item on one line, without its checkbox.
// An item that ends in a colon is instead put before each of its sub-items.
func ListItems(md string) []string {
	d := parseLists(md)
	return d.items(d.root, "")
}

// SectionItems returns the list items under a heading, in any letter case. A
// line such as "**Acceptance criteria:**" is a heading for the lists right below it.
func SectionItems(md, heading string) []string {
	d := parseLists(md)
	var items []string
	var title ast.Node
	for n := d.root.FirstChild(); n != nil; n = n.NextSibling() {
		switch {
		case title != nil && !endsSection(title, n):
			items = append(items, d.items(n, "")...)
		case d.isTitle(n, heading):
			title = n
		default:
			title = nil
		}
	}
	return items
}

// parseLists takes the no-break spaces of pasted text for plain ones, without which a dash starts no item.
func parseLists(md string) document {
	return parse(githubParser, strings.ReplaceAll(Visible(md), "\u00A0", " "))
}

// isTitle reports whether n ends in the heading's words, whatever marks surround them.
func (d document) isTitle(n ast.Node, heading string) bool {
	if n.Kind() != ast.KindHeading && n.Kind() != ast.KindParagraph || n.Lines().Len() == 0 {
		return false
	}
	line := n.Lines().At(n.Lines().Len() - 1)
	words := strings.TrimFunc(d.source[line.Start:line.Stop], func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.EqualFold(words, heading)
}

func endsSection(title, n ast.Node) bool {
	heading, ok := title.(*ast.Heading)
	if !ok {
		return n.Kind() != ast.KindList
	}
	next, ok := n.(*ast.Heading)
	return ok && next.Level <= heading.Level
}

// items returns the items at or below n, each after lead.
func (d document) items(n ast.Node, lead string) []string {
	var own string
	if n.Kind() == ast.KindListItem {
		own = d.itemText(n)
	}
	leadsIn := strings.HasSuffix(own, ":")
	inner := lead
	if leadsIn {
		inner += own + " "
	}
	var below []string
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		below = append(below, d.items(child, inner)...)
	}
	if own == "" || leadsIn && len(below) > 0 {
		return below
	}
	return append([]string{lead + own}, below...)
}

func (d document) itemText(item ast.Node) string {
	var words []string
	for block := item.FirstChild(); block != nil; block = block.NextSibling() {
		for i := range block.Lines().Len() {
			line := block.Lines().At(i)
			words = append(words, strings.Fields(d.source[line.Start:line.Stop])...)
		}
	}
	return checkbox.ReplaceAllString(strings.Join(words, " "), "")
}
