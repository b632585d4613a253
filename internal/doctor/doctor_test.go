package doctor_test

import (
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/doctor"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/internal/workspace"
)

var checks = strings.Fields("settings key clock permissions events installations webhook database sandbox toolchains model repository setup environment tests")

// patient is a working installation, until a case spoils it.
type patient struct {
	*servertest.Rig
	doctor.Options
	answer scripted.Step
}

func (p *patient) configure(yaml string) {
	p.Repo.Push(servertest.Maintainer, localhub.Commit{Files: map[string]string{".ai/config.yaml": yaml}})
}

// want gives the pattern for the line of each check that should not simply pass.
type want map[string]string

func (w want) skipping(checks string) want {
	w = maps.Clone(w)
	for check := range strings.FieldsSeq(checks) {
		w[check] = "skip"
	}
	return w
}

const needKey = "permissions events installations webhook repository setup environment tests"

var cases = map[string]struct {
	spoil func(*patient)
	want  want
}{
	"nothing is wrong": {func(*patient) {}, want{"tests": "ok .*tests/\\*.sh.* passed"}},
	"there is no App": {
		func(p *patient) { p.Options.Settings.GitHub = config.GitHub{} },
		want{"key": "FAIL .*agentfix serve"}.skipping("clock " + needKey),
	},
	"the key is another App's": {
		func(p *patient) { p.Options.Settings.GitHub.AppID++ },
		want{"key": "FAIL .*401.*same App"}.skipping(needKey),
	},
	"the clock is a little fast": {
		func(p *patient) { p.Hub.SkewClock(-45 * time.Second) },
		want{"clock": `warn .*is [45]\ds ahead of GitHub's`},
	},
	"the clock is far too slow": {
		func(p *patient) { p.Hub.SkewClock(20*time.Minute + 30*time.Second) },
		want{"key": "FAIL .*Check the clock", "clock": `FAIL .*20m\d+s behind .*timedatectl`}.skipping(needKey),
	},
	"everything that is independent fails at once": {
		func(p *patient) {
			p.SettingsErr = errors.New("AGENTFIX_WORKERS must be a number")
			p.Hub.SetAppPermission("checks", localhub.Read)
			p.Hub.Unsubscribe("issue_comment")
			p.Hub.SetPermission(localhub.Owner, "actions", localhub.None)
			p.Stop()
			p.Options.Settings.Sandbox.Engine = "other"
			p.Options.Settings.Server.DatabaseURL = "postgres://user:made-up-password@/db?host=" + p.TempDir()
			p.answer = scripted.Status(http.StatusUnauthorized, "bad key")
			p.Name = "missing"
		},
		want{
			"settings": "FAIL .*AGENTFIX_WORKERS", "permissions": `FAIL .*checks \(write\)`, "events": "FAIL .*issue_comment",
			"installations": `FAIL .*example has not granted actions \(read\)`, "webhook": "FAIL .*no webhook",
			"database": "FAIL .*AGENTFIX_DATABASE_URL", "sandbox": "FAIL .*Set AGENTFIX_SANDBOX", "model": "FAIL .*401.*key",
			"repository": "FAIL .*not installed.*installations/new",
		}.skipping("setup environment tests"),
	},
	"the App may change workflows": {
		func(p *patient) { p.Hub.SetAppPermission("workflows", localhub.Write) },
		want{"permissions": "warn .*workflows"},
	},
	"the server has another secret": {
		func(p *patient) { p.Options.Settings.GitHub.WebhookSecret = "another-secret" },
		want{"webhook": "FAIL .*another secret"},
	},
	"the webhook leads elsewhere": {
		func(p *patient) {
			elsewhere := httptest.NewServer(http.NotFoundHandler())
			p.Cleanup(elsewhere.Close)
			p.Hub.SetWebhookURL(elsewhere.URL)
		},
		want{"webhook": "FAIL .*404.*tunnel"},
	},
	"GitHub cannot reach the webhook": {
		func(p *patient) {
			p.Hub.SetWebhookURL("")
			p.Issue()
			p.Hub.SetWebhookURL(p.URL + "/api/github/hook")
		},
		want{"webhook": "FAIL .*latest delivery failed"},
	},
	"the model calls no tool": {func(p *patient) { p.answer = scripted.Say("ready") }, want{"model": "FAIL .*without a well-formed tool call"}},
	"the owner is not served": {
		func(p *patient) { p.Options.Settings.Server.AllowedOwners = []string{"other"} },
		want{"repository": "FAIL .*AGENTFIX_ALLOWED_OWNERS"}.skipping("setup environment tests"),
	},
	"the configuration is broken": {
		func(p *patient) { p.configure("\ntest_timeout: soon") },
		want{"repository": "FAIL .*line 2"}.skipping("setup environment tests"),
	},
	"setup fails": {
		func(p *patient) { p.configure(servertest.Config + "setup_command: echo no luck; exit 3") },
		want{"setup": "FAIL .*status 3.*setup_command.*no luck"}.skipping("environment tests"),
	},
	"the tests fail": {
		func(p *patient) { p.configure("test_command: seq 3; exit 1") },
		want{"tests": "FAIL .*exits with status 1 on main.*1 2 3"},
	},
	"there are no tests": {func(p *patient) { p.configure("# nothing") }, want{"tests": "FAIL .*test_command"}},
}

func TestEachFaultGetsItsLineAndTheOtherChecksGoOn(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := servertest.New(t, localhub.RepoSpec{}).Start()
			r.Issue()
			r.Idle()
			var lines []string
			p := &patient{Rig: r, answer: scripted.Bash("echo ready"), Options: doctor.Options{
				Settings: r.Settings, Owner: localhub.Owner, Name: "project",
				Report: func(f doctor.Finding) { lines = append(lines, f.String()) },
			}}
			c.spoil(p)
			r.Play(p.answer)
			r.Must(r.Hub.Flush(t.Context()))
			healthy := doctor.Run(t.Context(), p.Options)

			all := strings.Join(lines, "\n")
			t.Log("\n" + all)
			servertest.Equal(t, "lines", strings.Count(all, "\n")+1, len(checks))
			servertest.Equal(t, "healthy", healthy, !strings.Contains(all, "FAIL"))
			r.Lacks(all, append(r.Hub.Tokens(), "made-up-password")...)
			mirrors, _ := filepath.Glob(filepath.Join(r.Settings.DataDir, "mirrors", "*"))
			known, err := r.Store().MirroredOnly(t.Context(), r.Repo.InstallationID())
			r.Must(err)
			servertest.Equal(t, "mirrors that the server knows to delete", len(known), len(mirrors))
			for i, check := range checks {
				pattern, named := c.want[check]
				if !named {
					// A busy machine is slow to read GitHub's time.
					pattern = "(ok|warn +clock)"
				}
				if _, err := exec.LookPath("micromamba"); err != nil && check == "toolchains" {
					pattern = "warn .*Put `micromamba` on the PATH"
				}
				if strings.Fields(lines[i])[1] != check || !regexp.MustCompile("^"+pattern).MatchString(lines[i]) {
					t.Errorf("the line for %s should match %q", check, pattern)
				}
			}
		})
	}
}

func TestARewriteThatDoctorIsFirstToFetchStillRetiresTheMirror(t *testing.T) {
	t.Parallel()
	r := servertest.New(t, localhub.RepoSpec{})
	options := doctor.Options{Settings: r.Settings, Owner: localhub.Owner, Name: "project", Report: func(doctor.Finding) {}}
	options.Settings.Models, options.Settings.Sandbox.Engine = config.Models{}, "other" // neither is needed to fetch
	staleAfterCheck := func() bool {
		doctor.Run(t.Context(), options)
		known, err := r.Store().MirroredOnly(t.Context(), r.Repo.InstallationID())
		r.Must(err)
		mirror, release, err := workspace.HoldMirror(t.Context(), r.Settings.DataDir, repository.Key(known[0].ID))
		r.Must(err)
		defer release()
		return mirror.IsStale()
	}
	clean := r.Repo.Branches()["main"]
	r.Repo.Push(servertest.Maintainer, localhub.Commit{Files: map[string]string{"leaked.txt": "to be purged"}})
	servertest.Equal(t, "stale before the rewrite", staleAfterCheck(), false)
	r.Repo.Push(servertest.Maintainer, localhub.Commit{From: clean, Files: map[string]string{"other.txt": "kept"}})
	servertest.Equal(t, "stale after the rewrite", staleAfterCheck(), true)
}
