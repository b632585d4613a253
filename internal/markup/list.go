package markup

import "strings"

// CodeList returns the texts as inline code, with commas between them.
func CodeList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = Code(text)
	}
	return strings.Join(quoted, ", ")
}
