package toolchain

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

var (
	dottedNumber = regexp.MustCompile(`\d+(\.\d+)*`)
	// versionWord has a release channel, if there is one: 1.90.0-nightly.
	versionWord = regexp.MustCompile(`\d+(\.\d+)*(-(nightly|beta))?`)
	// notice matches what a JVM or a shell may print first, and colour codes.
	notice = regexp.MustCompile(`(?im)^.*(picked up|warning).*$|\x1b\[[\d;]*m`)
)

// numbers returns the parts of the first version number in text.
func numbers(text string) []int {
	var parts []int
	for part := range strings.SplitSeq(dottedNumber.FindString(text), ".") {
		if number, err := strconv.Atoi(part); err == nil {
			parts = append(parts, number)
		}
	}
	return parts
}

func compareVersions(a, b string) int { return slices.Compare(numbers(a), numbers(b)) }

// parseVersion finds the version in what a tool printed.
func parseVersion(tool lang.Tool, output string) string {
	return strings.TrimPrefix(versionWord.FindString(notice.ReplaceAllString(output, "")), tool.OldPrefix)
}

// wish is a version that was asked for. The zero value takes any.
type wish struct {
	// version is the first numbers of one, or a channel such as nightly.
	version string
	orLater bool
}

func (w wish) accepts(version string) bool {
	want, have := numbers(w.version), numbers(version)
	switch {
	case w.version == "":
		return true
	case !w.isNumber():
		return strings.Contains(version, w.version)
	case w.orLater:
		return slices.Compare(have, want) >= 0
	}
	return len(have) >= len(want) && slices.Equal(have[:len(want)], want)
}

func (w wish) isNumber() bool {
	return w.version != "" && dottedNumber.FindString(w.version) == w.version
}

// of names the wish in a sentence.
func (w wish) of(title string) string {
	if w.orLater && w.isNumber() {
		return title + " " + w.version + " or later"
	}
	return strings.TrimSpace(title + " " + w.version)
}

// constraint is the wish in conda's form, but for orLater.
func (w wish) constraint() string {
	if w.version == "" {
		return ""
	}
	return "=" + w.version
}

// orUsual returns the version to get where nothing else decides. It is empty for the newest.
func (w wish) orUsual(tool lang.Tool) string {
	if tool.Usual != "" && (w.version == "" || w.orLater && w.accepts(tool.Usual)) {
		return tool.Usual
	}
	return w.version
}
