package runs

import (
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxPromptBytes = 64 << 10

var repositoryName = regexp.MustCompile(`^\w[\w-]{0,99}/[\w.-]{1,100}$`)

// Number reads a parameter that is a whole number within bounds, or empty for the fallback.
func Number(field, text string, fallback, least, most int64) (int64, error) {
	if text == "" {
		return fallback, nil
	}
	switch n, err := strconv.ParseInt(text, 10, 64); {
	case err == nil && n >= least && n <= most:
		return n, nil
	case most == math.MaxInt64:
		return 0, Invalid(field, "must be a whole number, %d or more.", least)
	default:
		return 0, Invalid(field, "must be a whole number from %d to %d.", least, most)
	}
}

func checkRepository(field, name string) error {
	if !repositoryName.MatchString(name) || strings.Trim(path.Base(name), ".") == "" {
		return Invalid(field, "must be written as OWNER/NAME.")
	}
	return nil
}

func checkText(field, text string) error {
	if len(text) > maxPromptBytes || !isText(text) {
		return Invalid(field, "must be text of at most %d KB.", maxPromptBytes>>10)
	}
	return nil
}

// isText reports whether every database can hold it.
func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }
