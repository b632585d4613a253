package config

import (
	"io"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text turns a file as people save it, with a byte-order mark, in UTF-16 or
// with CRLF, into valid UTF-8 with LF line endings.
func Text(data []byte) string {
	// The decoders replace what they cannot read, and so never fail.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return lineEndings.Replace(strings.ToValidUTF8(string(decoded), "\uFFFD"))
}

// readText reads up to limit bytes as Text, and reports whether that was all.
func readText(r io.Reader, limit int) (text string, whole bool, err error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	return Text(data[:min(len(data), limit)]), len(data) <= limit, err
}

// nearestName returns the known name that typed is probably a misspelling of, or "".
func nearestName(typed string, known []string) string {
	best, least := "", min(3, len(typed)/3+1)
	for _, name := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name)); distance < least {
			best, least = name, distance
		}
	}
	return best
}
