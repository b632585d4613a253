package publish

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const (
	redacted = "[redacted]"
	// A shorter value, such as the placeholder key of a local model, would blank out ordinary words.
	shortestSecret = 8
	// A shorter line of a key is its header or footer, which every such key has.
	shortestKeyLine = 40
)

// credential matches GitHub's tokens, which are minted at run time and so cannot be listed.
var (
	tokenPrefixes = []string{"gho_", "ghp_", "ghr_", "ghs_", "ghu_", "github_pat_"}
	credential    = regexp.MustCompile(`\b(?:` + strings.Join(tokenPrefixes, "|") + `)[\w.-]{15,}\w`)
)

// Redactor takes secrets and the server's own paths out of text.
// It is a backstop: no secret should reach a sandbox or a model in the first place.
// The zero value removes only GitHub's tokens.
type Redactor struct{ known, inPatch *strings.Replacer }

// NewRedactor returns a Redactor for these secrets and this data directory.
func NewRedactor(secrets []string, dataDir string) Redactor {
	secrets = slices.Clone(secrets)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) >= shortestSecret {
			pairs = append(pairs, secret, redacted)
		}
	}
	inPatch := slices.Clone(pairs)
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= shortestKeyLine {
				inPatch = append(inPatch, line, redacted)
			}
		}
	}
	// A directory as plain as /data is also part of ordinary paths.
	if strings.Count(dataDir, "/") > 1 {
		pairs = append(pairs, dataDir, "$AGENTFIX_DATA_DIR")
	}
	return Redactor{strings.NewReplacer(pairs...), strings.NewReplacer(inPatch...)}
}

// RedactPatch takes only the listed secrets out of a patch, and only out of the lines that it adds, so that it still applies.
func (r Redactor) RedactPatch(patch string) string {
	if r.inPatch == nil {
		return patch
	}
	var out strings.Builder
	inHunk := false
	for line := range strings.Lines(patch) {
		if inHunk = strings.HasPrefix(line, "@@ ") || inHunk && !strings.HasPrefix(line, "diff --git "); inHunk && line[0] == '+' {
			line = "+" + r.inPatch.Replace(line[1:])
		}
		out.WriteString(line)
	}
	return out.String()
}

// Redact returns the text without them.
func (r Redactor) Redact(text string) string {
	if r.known != nil {
		text = r.known.Replace(text)
	}
	// The pattern is slow, and every command's output comes through here.
	if !slices.ContainsFunc(tokenPrefixes, func(prefix string) bool { return strings.Contains(text, prefix) }) {
		return text
	}
	return credential.ReplaceAllString(text, redacted)
}
