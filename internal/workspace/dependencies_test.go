package workspace

import (
	"testing"

	"github.com/agentfix/agentfix/internal/git/gittest"
)

func TestSetupGetsGitDependenciesAndAChangeOnlyThoseOfTheBase(t *testing.T) {
	t.Parallel()
	server := newGitServer(t)
	server.publish(t, "org/lib", files{"a": "lib\n"})
	server.publish(t, "org/other", files{"a": "other\n"})
	const build = "git clone -q git@127.0.0.1:org/lib.git deps; cat deps/a source >built\n"
	f := newFixture(t, files{"build.sh": build, "source": "old\n", ".gitignore": "deps\nbuilt\n"})
	f.Remote.URL, f.Policy.SetupCommand = server.URL+"/org/app.git", "sh -e build.sh"
	f.prepare()

	env, fixed := f.prepare(), f.change(files{"source": "new\n"})
	equal(t, f.setups.Load(), 1)
	for _, w := range []*Workspace{f.open(env, fixed), f.resume(env, "", fixed)} {
		equal(t, f.run(w, "cat built; ! git ls-remote "+server.URL+"/org/lib.git 2>/dev/null"), "lib\nnew")
	}
	_, err := env.Open(t.Context(), f.change(files{"build.sh": build + "git ls-remote " + server.URL + "/org/other.git"}))
	wantProblem(t, err, "allow_hosts", server.Listener.Addr().String())

	f.Base = gittest.Change(t, f.Repo, f.Base, files{"build.sh": "git ls-remote git://127.0.0.1/org/secret.git"})
	_, err = f.manager.Prepare(t.Context(), f.source())
	wantProblem(t, err, "`org/secret` is private or gone", "AGENTFIX_PRIVATE_DEPENDENCIES")
}
