package languages

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/lang"
)

func TestPatternsMatchAsInGitignore(t *testing.T) {
	for _, tt := range []struct {
		class   lang.Class
		yes, no string
	}{
		{lang.Lockfile, "go.sum a/b/go.sum", "go.sum/a cargo.sum goxsum"},
		{lang.Code, "a.ts a/b.mjs .a.rs", "a.tsv a.rs/b"},
		{lang.Harness, "gradle/a a/.cargo/b/c Justfile", "a/gradle/b gradle a/x.cargo/b"},
		{lang.BuildToolReport, "./a/build/test-results/b/TEST-c.xml build/test-results/b/c/TEST-d.xml", "build/test-results/TEST-c.xml"},
	} {
		for want, files := range map[bool]string{true: tt.yes, false: tt.no} {
			for file := range strings.FieldsSeq(files) {
				if Is(file, tt.class) != want {
					t.Errorf("Is(%q, %d) = %t", file, tt.class, !want)
				}
			}
		}
	}
}

// Patterns are compiled when they are first used, so a mistake would otherwise show in the middle of a run.
func TestEveryPatternCompilesAndNeedsSomeText(t *testing.T) {
	for i, language := range All {
		for class := range language.Files {
			if Is("", class) {
				t.Errorf("class %d of language %d matches an empty name", class, i)
			}
		}
		for phrase := range language.Phrases {
			if Regexp(phrase).MatchString("") {
				t.Errorf("phrase %d of language %d matches any text", phrase, i)
			}
		}
	}
}

func TestHooksShareNoNameAndEveryShimHasItsScript(t *testing.T) {
	seen := map[string]bool{}
	for _, language := range All {
		if language.Runner.Hooks == nil {
			continue
		}
		err := fs.WalkDir(language.Runner.Hooks, "hooks", func(name string, entry fs.DirEntry, err error) error {
			if seen[name] && !entry.IsDir() {
				t.Errorf("two languages have %s", name)
			}
			seen[name] = true
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
	for _, pair := range Words(func(l *lang.Language) string { return l.Runner.Shims }) {
		if _, script, _ := strings.Cut(pair, ":"); !seen["hooks/shims/"+script+".sh"] {
			t.Errorf("the shim %s has no script", pair)
		}
	}
}
