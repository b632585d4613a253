package node

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

const tripwire = ";process.exit(97);"

func trustedHarness(e lang.HarnessEdit) (string, bool) {
	if e.Name != "package.json" {
		return "", false
	}
	var before, after map[string]json.RawMessage
	_ = json.Unmarshal([]byte(e.Decode([]byte(e.Old))), &before) // A missing or broken file had no settings.
	if json.Unmarshal([]byte(e.Decode([]byte(e.New))), &after) != nil || after == nil {
		return e.Old, true
	}
	restored := false
	for _, key := range []string{"scripts", "config", "jest", "vitest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig"} {
		if string(before[key]) == string(after[key]) {
			continue
		}
		restored = true
		if after[key] = before[key]; before[key] == nil {
			delete(after, key)
		}
	}
	if !restored {
		return e.New, true
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if encoder.Encode(after) != nil {
		return e.Old, true
	}
	return text.String(), true
}

var (
	typeScript = regexp.MustCompile(`\.[cm]?tsx?$`)
	// typesLine matches the start of an import or a type's declaration, and the lines that go on with a statement.
	typesLine = regexp.MustCompile(`^((export )?(type|interface|declare)\b|import [^'"]|[\s})\]>|]|$)`)
)

func holdsOnlyTypes(file string, code []string) bool {
	mayRun := func(line string) bool { return !typesLine.MatchString(line) }
	return strings.HasSuffix(file, ".d"+path.Ext(file)) || typeScript.MatchString(file) && !slices.ContainsFunc(code, mayRun)
}
