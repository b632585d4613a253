package checkout

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestUntrackedFilesAreSplitByNameAndContent(t *testing.T) {
	tracked := []string{"package.json", "locales/en.json", "config/app.yml"}
	for wantShown, files := range map[bool]map[string]string{
		true: {
			"src/new.ts": `const password = "made-up-word"`, "auth/token.go": "token := next()", "tests/data/case.bin": "",
			"tests/test_login.py": `password = "made-up-word"`, "locales/de.json": "{}", "docs/plan.md": "", "Makefile": "",
			".ai/rubric.md": "", "sub/.gitignore": "", "release.sh": "TOKEN=$(cat token)\n", "keys.py": `sort_key = "created"`,
		},
		false: {
			".envrc": "", "prod.env": "", "tests/.env.local": "", ".npmrc": "", ".aws/credentials": "", "id_ed25519": "", "tls/server.key": "",
			"account.json": "{}", "dump.sql": "", "passwords.txt": "", "config/secrets.yml": "", "node_modules/a/index.js": "", "nested/": "",
			"config/db.yml": "password: made-up-word\n", "local_settings.py": `SECRET_KEY = "made-up-word"`, "env.sh": "export TOKEN=made-up-word\n",
			"notes.md": "-----BEGIN RSA PRIVATE KEY-----", "try.py": `call("our-own-key")`,
			"deploy.sh": "export AWS_SECRET_ACCESS_KEY=made-up-word\n./upload\n", "secrets.py": `STRIPE_KEY = "made-up-word"`,
		},
	} {
		for name, content := range files {
			shown, _ := splitUntracked(fstest.MapFS{name: {Data: []byte(content)}}, tracked, []string{name}, []string{"", "our-own-key"})
			if (len(shown) == 1) != wantShown {
				t.Errorf("%s: shown should be %t", name, wantShown)
			}
		}
	}
}

func TestHiddenFilesAreNamedByTheirDirectoryWhereItHasNoOthers(t *testing.T) {
	got := collapse([]string{".venv/a/b", ".venv/c", "src/a/x.env", "src/y.env", "z/"}, []string{"src/main.go"})
	if want := []string{".venv/", "src/a/", "src/y.env", "z/"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
