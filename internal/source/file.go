package source

import (
	"slices"
	"strings"
)

const (
	// maxSize bounds the memory that tokens take. A larger file is treated as one in an unknown language.
	maxSize = 4 << 20
	// maxHeader is how many tokens and bracketed groups are searched for the end of a signature or a type.
	maxHeader = 200

	byteOrderMark = "\ufeff"
)

// file is scanned text. Its methods take any index: beyond the ends there are empty tokens.
type file struct {
	lang                 *language
	path, text           string
	tokens               []token
	comments, directives []span
	lineStarts           []int
	// searched counts the steps that searches have taken.
	searched int
}

// parse returns nil for a file that cannot be read.
func parse(path, text string) *file {
	lang := languageOf(path, text)
	if lang == nil || len(text) > maxSize {
		return nil
	}
	s := scanner{lang: lang, path: path, text: text, newline: true}
	if s.has(byteOrderMark) {
		s.skip(len(byteOrderMark))
	}
	for !s.done() {
		s.step()
	}
	f := &file{lang: lang, path: path, text: text, tokens: s.tokens, comments: s.comments, directives: s.directives, lineStarts: []int{0}}
	for i := range len(text) {
		if text[i] == '\n' {
			f.lineStarts = append(f.lineStarts, i+1)
		}
	}
	f.link()
	return f
}

// link gives the tokens their lines, mates and depths. Each kind of bracket is
// matched by itself, so that a stray one of another kind does no harm.
func (f *file) link() {
	var open [3][]int32
	line, depth := 1, int32(0)
	for i := range f.tokens {
		t := &f.tokens[i]
		for line < len(f.lineStarts) && f.lineStarts[line] <= t.start {
			line++
		}
		t.line, t.mate, t.depth = line, -1, depth
		if len(t.text) != 1 || t.kind == literal {
			continue
		}
		if k := strings.Index("([{", t.text); k >= 0 {
			open[k] = append(open[k], int32(i))
			depth++
		} else if k := strings.Index(")]}", t.text); k >= 0 && len(open[k]) > 0 {
			last := len(open[k]) - 1
			depth--
			t.mate, t.depth, open[k] = open[k][last], depth, open[k][:last]
			f.tokens[t.mate].mate = int32(i)
		}
	}
}

func (f *file) token(i int) token {
	if i < 0 || i >= len(f.tokens) {
		return token{start: len(f.text), line: len(f.lineStarts), mate: -1, first: true}
	}
	return f.tokens[i]
}

func (f *file) at(i int) string                { return f.token(i).text }
func (f *file) among(i int, words string) bool { return hasWord(words, f.at(i)) }
func (f *file) isName(i int) bool              { return f.token(i).kind == word && !isDigit(f.at(i)[0]) }
func (f *file) isLiteral(i int) bool           { return f.token(i).kind == literal }

// near reports whether a search may take its nth step. Together, a file's searches get a few steps for each token.
func (f *file) near(n int) bool {
	f.searched++
	return n < maxHeader && f.searched < 10*(len(f.tokens)+maxHeader)
}

// after returns the index that follows a token, or the bracketed group that it opens.
func (f *file) after(i int) int { return max(i, int(f.token(i).mate)) + 1 }

// before returns the index that precedes a token, or the bracketed group that it closes.
func (f *file) before(i int) int {
	if mate := int(f.token(i).mate); mate >= 0 && mate < i {
		return mate - 1
	}
	return i - 1
}

// seek steps over tokens and bracketed groups to the first of words, within
// the brackets that hold i. It returns -1 if that is not near.
func (f *file) seek(i int, words string) int {
	for n := 0; f.near(n); n++ {
		if f.among(i, words) {
			return i
		}
		if i >= len(f.tokens) || f.among(i, ") ] }") {
			break
		}
		i = f.after(i)
	}
	return -1
}

// afterAngles steps over type parameters or arguments, if some start at i.
func (f *file) afterAngles(i int) int {
	if f.at(i) != "<" {
		return i
	}
	for j, depth, n := i, 0, 0; f.near(n) && j < len(f.tokens) && !f.among(j, "; ) ] } && ||"); j, n = f.after(j), n+1 {
		if f.at(j) == "<" {
			depth++
		} else if f.at(j) == ">" {
			if depth--; depth == 0 {
				return j + 1
			}
		}
	}
	return i
}

// expressionEnd returns the last token of the expression that starts at i, in a language where a line's end may end it.
func (f *file) expressionEnd(i int) int {
	for f.near(0) {
		next := f.after(i)
		continued := f.token(next-1).kind == punctuation && !f.among(next-1, ") ] } ++ -- ! >") ||
			f.token(next).kind == punctuation && !f.among(next, "@ ++ -- ! [ ( * #") || f.among(next, "else catch finally")
		if next >= len(f.tokens) || f.among(next, ", ; ) ] }") || f.token(next).first && !continued {
			return next - 1
		}
		i = next
	}
	return i
}

func (f *file) lineOf(offset int) int {
	line, _ := slices.BinarySearch(f.lineStarts, offset+1)
	return line
}

// indent returns what precedes a token on its line.
func (f *file) indent(i int) string {
	t := f.token(i)
	return strings.TrimPrefix(f.text[f.lineStarts[t.line-1]:t.start], byteOrderMark)
}

// function describes a function that spans the tokens from first to last.
func (f *file) function(name string, first, last int, entry site) Function {
	return Function{Name: name, Start: f.token(first).line, End: f.token(last).lastLine(), entry: entry}
}

// block describes a function whose body is the group that opens at body.
func (f *file) block(name string, first, body int, entry site) Function {
	return f.function(name, first, f.after(body)-1, entry)
}

// declarationStart goes back from a token of a declaration over its modifiers and annotations.
func (f *file) declarationStart(i int) int {
	for n := 0; f.near(n); n++ {
		if i <= 0 || f.among(i-1, "; { } (") || f.at(i-1) == ":" && f.token(i).first || f.at(i-1) == "]" && f.at(f.before(i-1)) == "!" {
			break
		}
		i = f.before(i-1) + 1
	}
	return i
}

// annotated goes back from a token over the lines above it that start with "@".
func (f *file) annotated(i int) int {
	for j, n := i, 0; j >= 0 && f.near(n) && f.token(j).depth == f.token(i).depth; j, n = f.before(j), n+1 {
		if t := f.token(j); t.first && (t.line == f.token(i).line || t.text == "@") {
			i = j
		} else if t.first && int(t.mate) < 0 || t.text == "}" {
			break
		}
	}
	return i
}

// unquoted returns what is between a string's quotes, or any other token as it is.
func (f *file) unquoted(i int) string { return strings.Trim(f.at(i), "\"'`") }

// edit replaces a span of text.
type edit struct {
	span
	text string
}

func insert(at int, text string) edit { return edit{span{at, at}, text} }

// apply makes edits, in the order given where they start at one place.
func apply(text string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	at := 0
	for _, e := range edits {
		if e.start >= at {
			out.WriteString(text[at:e.start])
			out.WriteString(e.text)
			at = e.end
		}
	}
	out.WriteString(text[at:])
	return out.String()
}
