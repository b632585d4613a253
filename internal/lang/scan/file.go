package scan

import (
	"slices"
	"strings"
)

const (
	// maxSize bounds the memory that tokens take. A larger file is treated as one in an unknown language.
	maxSize = 4 << 20
	// MaxHeader is how many tokens and bracketed groups are searched for the end of a signature or a type.
	MaxHeader = 200

	// ByteOrderMark may start a file, and is no part of its code.
	ByteOrderMark = "\ufeff"
)

// File is scanned text. Its methods take any index: beyond the ends there are empty tokens.
type File struct {
	Syntax               *Syntax
	Path, Text           string
	Tokens               []Token
	Comments, Directives []Span
	LineStarts           []int
	// searchSteps counts the steps that searches have taken.
	searchSteps int
}

// Parse returns nil for a file that is too large or has no syntax.
func Parse(syntax *Syntax, path, text string) *File {
	if syntax == nil || len(text) > maxSize {
		return nil
	}
	s := Scanner{syntax: syntax, Path: path, Text: text, Newline: true}
	if s.Has(ByteOrderMark) {
		s.Skip(len(ByteOrderMark))
	}
	for !s.Done() {
		s.step()
	}
	f := &File{Syntax: syntax, Path: path, Text: text, Tokens: s.Tokens, Comments: s.Comments, Directives: s.Directives, LineStarts: []int{0}}
	for i := range len(text) {
		if text[i] == '\n' {
			f.LineStarts = append(f.LineStarts, i+1)
		}
	}
	f.link()
	return f
}

// link gives the tokens their lines, partners and depths. Each kind of bracket is
// matched by itself, so that a stray one of another kind does no harm.
func (f *File) link() {
	var open [3][]int32
	line, depth := 1, int32(0)
	for i := range f.Tokens {
		t := &f.Tokens[i]
		for line < len(f.LineStarts) && f.LineStarts[line] <= t.Start {
			line++
		}
		t.Line, t.Partner, t.Depth = line, -1, depth
		if len(t.Text) != 1 || t.Kind == Literal {
			continue
		}
		if k := strings.Index("([{", t.Text); k >= 0 {
			open[k] = append(open[k], int32(i))
			depth++
		} else if k := strings.Index(")]}", t.Text); k >= 0 && len(open[k]) > 0 {
			last := len(open[k]) - 1
			depth--
			t.Partner, t.Depth, open[k] = open[k][last], depth, open[k][:last]
			f.Tokens[t.Partner].Partner = int32(i)
		}
	}
}

// Token returns token i.
func (f *File) Token(i int) Token {
	if i < 0 || i >= len(f.Tokens) {
		return Token{Start: len(f.Text), Line: len(f.LineStarts), Partner: -1, First: true}
	}
	return f.Tokens[i]
}

// At returns the text of token i.
func (f *File) At(i int) string { return f.Token(i).Text }

// OneOf reports whether token i is one of the words.
func (f *File) OneOf(i int, words string) bool { return HasWord(words, f.At(i)) }

// IsName reports whether token i is an identifier or a keyword.
func (f *File) IsName(i int) bool { return f.Token(i).Kind == Word && !IsDigit(f.At(i)[0]) }

// IsLiteral reports whether token i is a string or the like.
func (f *File) IsLiteral(i int) bool { return f.Token(i).Kind == Literal }

// MaySearch reports whether a search may take its nth step. Together, a file's searches get a few steps for each token.
func (f *File) MaySearch(n int) bool {
	f.searchSteps++
	return n < MaxHeader && f.searchSteps < 10*(len(f.Tokens)+MaxHeader)
}

// After returns the index that follows a token, or the bracketed group that it opens.
func (f *File) After(i int) int { return max(i, int(f.Token(i).Partner)) + 1 }

// before returns the index that precedes a token, or the bracketed group that it closes.
func (f *File) before(i int) int {
	if mate := int(f.Token(i).Partner); mate >= 0 && mate < i {
		return mate - 1
	}
	return i - 1
}

// Seek steps over tokens and bracketed groups to the first of words, within
// the brackets that hold i. It returns -1 if that is not near.
func (f *File) Seek(i int, words string) int {
	for n := 0; f.MaySearch(n); n++ {
		if f.OneOf(i, words) {
			return i
		}
		if i >= len(f.Tokens) || f.OneOf(i, ") ] }") {
			break
		}
		i = f.After(i)
	}
	return -1
}

// AfterAngles steps over type parameters or arguments, if some start at i.
func (f *File) AfterAngles(i int) int {
	if f.At(i) != "<" {
		return i
	}
	for j, depth, n := i, 0, 0; f.MaySearch(n) && j < len(f.Tokens) && !f.OneOf(j, "; ) ] } && ||"); j, n = f.After(j), n+1 {
		if f.At(j) == "<" {
			depth++
		} else if f.At(j) == ">" {
			if depth--; depth == 0 {
				return j + 1
			}
		}
	}
	return i
}

// ExpressionEnd returns the last token of the expression that starts at i, in a language where a line's end may end it.
func (f *File) ExpressionEnd(i int) int {
	for f.MaySearch(0) {
		next := f.After(i)
		continued := f.Token(next-1).Kind == Punctuation && !f.OneOf(next-1, ") ] } ++ -- ! >") ||
			f.Token(next).Kind == Punctuation && !f.OneOf(next, "@ ++ -- ! [ ( * #") || f.OneOf(next, "else catch finally")
		if next >= len(f.Tokens) || f.OneOf(next, ", ; ) ] }") || f.Token(next).First && !continued {
			return next - 1
		}
		i = next
	}
	return i
}

// LineOf returns the line of a byte.
func (f *File) LineOf(offset int) int {
	line, _ := slices.BinarySearch(f.LineStarts, offset+1)
	return line
}

// Indent returns what precedes a token on its line.
func (f *File) Indent(i int) string {
	t := f.Token(i)
	return strings.TrimPrefix(f.Text[f.LineStarts[t.Line-1]:t.Start], ByteOrderMark)
}

// Function describes a function that spans the tokens from first to last.
func (f *File) Function(name string, first, last int, entry Site) Function {
	return Function{Name: name, Start: f.Token(first).Line, End: f.Token(last).LastLine(), Entry: entry}
}

// Block describes a function whose body is the group that opens at body.
func (f *File) Block(name string, first, body int, entry Site) Function {
	return f.Function(name, first, f.After(body)-1, entry)
}

// DeclarationStart goes back from a token of a declaration over its modifiers and annotations.
func (f *File) DeclarationStart(i int) int {
	for n := 0; f.MaySearch(n); n++ {
		if i <= 0 || f.OneOf(i-1, "; { } (") || f.At(i-1) == ":" && f.Token(i).First || f.At(i-1) == "]" && f.At(f.before(i-1)) == "!" {
			break
		}
		i = f.before(i-1) + 1
	}
	return i
}

// Annotated goes back from a token over the lines above it that start with "@".
func (f *File) Annotated(i int) int {
	for j, n := i, 0; j >= 0 && f.MaySearch(n) && f.Token(j).Depth == f.Token(i).Depth; j, n = f.before(j), n+1 {
		if t := f.Token(j); t.First && (t.Line == f.Token(i).Line || t.Text == "@") {
			i = j
		} else if t.First && int(t.Partner) < 0 || t.Text == "}" {
			break
		}
	}
	return i
}

// Unquoted returns what is between a string's quotes, or any other token as it is.
func (f *File) Unquoted(i int) string { return strings.Trim(f.At(i), "\"'`") }
