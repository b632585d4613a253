package proof

import (
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

func (f file) harnessEdit() lang.HarnessEdit {
	return lang.HarnessEdit{Name: path.Base(f.Path), Old: f.old, New: f.new, Decode: config.Text}
}

// changesRunnerHooks reports whether a test's helper was edited so that it decides what runs.
func changesRunnerHooks(f file) bool {
	return slices.ContainsFunc(languages.All, func(l *lang.Language) bool {
		return l.Proof.ChangesHooks != nil && l.Proof.ChangesHooks(f.harnessEdit())
	})
}

// trustedHarness returns the content of a harness file that the proof can trust: the base's,
// except for what the new code needs in order to build, such as dependencies.
func trustedHarness(f file, changed []file) string {
	if !f.Mode.Regular() {
		return f.old
	}
	for _, language := range languages.All {
		if trust := language.Proof.TrustedHarness; trust != nil {
			if text, known := trust(f.harnessEdit()); known {
				return text
			}
		}
	}
	return f.harnessEdit().NewIf(onlyListsUnits(f, changed))
}

// onlyListsUnits reports whether a build file only follows the adding and deleting of files to compile.
func onlyListsUnits(f file, changed []file) bool {
	words := func(text string) []string {
		return slices.DeleteFunc(strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ").Replace(text)), func(word string) bool {
			return word == `\` || languages.Is(word, lang.CompiledUnit) && slices.ContainsFunc(changed, func(unit file) bool {
				return (unit.added() || unit.deleted()) && languages.Is(unit.Path, lang.CompiledUnit) && stem(unit.Path) == stem(word)
			})
		})
	}
	// Mere spacing can change what a script means.
	return !slices.Equal(strings.Fields(f.old), strings.Fields(f.new)) && slices.Equal(words(f.old), words(f.new))
}
