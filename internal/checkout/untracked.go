package checkout

import (
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

// maxScanned is how much of an untracked file is searched for secrets.
const maxScanned = 1 << 20

var (
	proseName = regexp.MustCompile(`(?i)\.(mdx?|rst|adoc|txt)$`)
	testDir   = regexp.MustCompile(`(?i)(^|/)(tests?|specs?|testdata|fixtures?|__tests__|__snapshots__)/`)
	// dotPath is what a person or a tool keeps beside the work, and sharedDotPath the exceptions.
	dotPath       = regexp.MustCompile(`(^|/)\.`)
	sharedDotPath = regexp.MustCompile(`^\.ai/|^\.github/|^([^.][^/]*/)*\.git(ignore|attributes|keep)$`)

	keyFileName = regexp.MustCompile(`(?i)(\.(env|envrc|pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate|ovpn)|(^|/)id_(rsa|dsa|ecdsa|ed25519))$|(^|/)\.env\.`)
	secretWord  = regexp.MustCompile(`(?i)(^|[/._-])(env|secrets?|credentials?|creds|passwords?|tokens?|(api)?keys?|private|local|prod|production)([/._-]|$)`)
	privateKey  = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)
	// A secret is assigned as a quoted string in code, and also bare in a script or a settings file.
	secretValue = regexp.MustCompile(`(?im)(secret|passw(or)?d|token|api_?key|access_key|(?-i:_KEY))\w*["']?` +
		`(\s*[:=]\s*["'][^\s"'$]{6,}["']|(=|: )[\w+/=-]{8,}\s*$)|://[^\s/:@]+:[^\s/@$]+@`)
)

// splitUntracked separates the untracked files that look like work on the project
// from the rest. The rest may be private, and ownSecrets certainly are.
func splitUntracked(files fs.FS, tracked, untracked, ownSecrets []string) (shown, hidden []string) {
	committed := lo.Associate(tracked, func(name string) (string, bool) { return siblingPattern(name), true })
	return lo.FilterReject(untracked, func(name string, _ int) bool {
		return looksLikeWork(name, committed) && !holdsSecret(name, readHead(files, name), ownSecrets)
	})
}

func isProgram(name string) bool {
	return languages.Is(strings.ToLower(name), lang.Code, lang.OtherCode, lang.OtherSource)
}

// isShellScript matters because a script often sets its owner's keys, as a settings file does.
func isShellScript(name string) bool { return languages.Is(strings.ToLower(name), lang.ShellScript) }

// siblingPattern is the same for the files of one directory that have one extension.
func siblingPattern(name string) string { return path.Dir(name) + "/*" + path.Ext(name) }

func looksLikeWork(name string, committed map[string]bool) bool {
	switch {
	case keyFileName.MatchString(name), strings.HasSuffix(name, "/"):
		return false
	case dotPath.MatchString(name), languages.Is(name, lang.InstalledFile):
		return sharedDotPath.MatchString(name)
	case isProgram(name), isShellScript(name):
		return true
	case secretWord.MatchString(name):
		return false
	default:
		// The root has files of every kind, so what is committed there says nothing about a new one.
		return proseName.MatchString(name) || testDir.MatchString(name) || ecosystem.IsBuildFile(name) ||
			path.Dir(name) != "." && committed[siblingPattern(name)]
	}
}

// holdsSecret goes by the content. Tests and ordinary code are full of made-up passwords, so there it takes more.
func holdsSecret(name, content string, ownSecrets []string) bool {
	const shortest = 8 // Local servers are given keys such as "none".
	switch {
	case slices.ContainsFunc(ownSecrets, func(secret string) bool { return len(secret) >= shortest && strings.Contains(content, secret) }):
		return true
	case testDir.MatchString(name), strings.HasPrefix(name, ".ai/"):
		return false
	case isProgram(name) && !isShellScript(name) && !secretWord.MatchString(name):
		return privateKey.MatchString(content)
	default:
		return privateKey.MatchString(content) || secretValue.MatchString(content)
	}
}

// readHead reads nothing through a link, of which git stores only the target's name.
func readHead(files fs.FS, name string) string {
	if info, err := fs.Lstat(files, name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := files.Open(name)
	if err != nil {
		return "" // Git cannot read it either.
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxScanned))
	return string(data)
}

// collapse names the hidden files by the highest directories that hold none of the others.
func collapse(hidden, others []string) []string {
	used := map[string]bool{".": true}
	for _, name := range others {
		for dir := path.Dir(name); !used[dir]; dir = path.Dir(dir) {
			used[dir] = true
		}
	}
	var names []string
	for _, name := range hidden {
		for dir := path.Dir(strings.TrimSuffix(name, "/")); !used[dir]; dir = path.Dir(dir) {
			name = dir + "/"
		}
		names = append(names, name)
	}
	return lang.Distinct(names)
}
