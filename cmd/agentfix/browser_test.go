package main

import (
	"bufio"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// onlyEnvironment leaves the command no settings but these, given as names and values.
func onlyEnvironment(t *testing.T, settings ...string) {
	ours := regexp.MustCompile(`^(AGENT|GITHUB_|LLM_|ANTHROPIC_|OPENAI_|OPENROUTER_)`)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); ours.MatchString(name) {
			t.Setenv(name, "")
			_ = os.Unsetenv(name) // Setenv has arranged to put it back
		}
	}
	for i := 0; i < len(settings); i += 2 {
		t.Setenv(settings[i], settings[i+1])
	}
}

// background runs a command until the test ends, and returns the first group of a pattern that it prints.
func background(t *testing.T, pattern string, args ...string) string {
	printed, out := io.Pipe()
	found, done := make(chan string, 1), make(chan struct{})
	go func() {
		defer out.Close()
		if code := execute(t.Context(), args, out, out); code != 0 {
			t.Errorf("agentfix %s exited with %d", args[0], code)
		}
	}()
	go func() {
		defer close(done)
		defer close(found)
		wanted := regexp.MustCompile(pattern)
		for lines, seen := bufio.NewScanner(printed), false; lines.Scan(); {
			t.Log(lines.Text())
			if match := wanted.FindStringSubmatch(lines.Text()); match != nil && !seen {
				seen = true
				found <- match[1]
			}
		}
	}()
	t.Cleanup(func() { <-done })
	match, printedIt := <-found
	if !printedIt {
		t.Fatalf("agentfix %s never printed %s", args[0], pattern)
	}
	return match
}

func (c chromium) signIn(login string) {
	c.Helper()
	c.follow("#with-github")
	c.follow("button[value=" + login + "]")
}

func TestInABrowserAnEmptyDirectoryLeadsToARunThatOnlyItsPeopleSee(t *testing.T) {
	c := startChromium(t)
	rig := servertest.New(t, localhub.RepoSpec{Name: "secret-plans", Private: true, NotInstalled: true})
	rig.Hub.CreateRepo(localhub.RepoSpec{Name: "website", Writers: []string{servertest.Outsider}, NotInstalled: true})
	onlyEnvironment(t, "AGENTFIX_DATA_DIR", rig.Settings.DataDir, "AGENTFIX_LISTEN", "127.0.0.1:0", "GITHUB_SERVER_URL", rig.Hub.URL,
		"OPENAI_BASE_URL", rig.Settings.Models.OpenAI.BaseURL, "OPENAI_MODEL", "scripted", "AGENTFIX_PRICES", "scripted=30/150")
	link := background(t, `(http\S+/setup\?token=\w+)`, "serve")
	home, _, _ := strings.Cut(link, "/setup")

	c.open(link)
	c.look("setup-1", "Step 1")
	c.fill("#organisation", localhub.Owner)
	c.fill("#provider", "openai")
	c.fill("#key", "sk-made-up-for-this-test")
	c.follow("#continue")
	c.look("setup-2", "Step 2")
	c.follow("#create")
	c.follow("#confirm")
	c.look("setup-3", "Step 3")
	c.follow("#install")
	c.follow("#confirm")
	c.look("sign-in", "Sign in with GitHub")
	c.signIn(servertest.Maintainer)
	c.look("list-empty", "No runs yet")

	// The model waits twice, so that each step can only have reached the open page through its stream.
	first, begun, proceed := rig.Pause(scripted.Bash(`echo '<img src=x onerror="document.title=1">' live-$((1 + 1))`))
	second, _, finish := rig.Pause(servertest.AddTest)
	rig.Play(first, second, servertest.FixBug, servertest.Finish)
	issue := rig.Issue()
	rig.Repo.Label(servertest.Maintainer, issue, handlers.Label)
	begun()
	c.open(home)
	c.follow(".run a")
	runPage := ask(c, chromedp.Location())
	c.fill("#message", "half a thought")
	proceed()
	c.await(`<img src=x onerror="document.title=1"> live-2`)
	c.look("run-working", "Stop")
	finish()
	c.await("Proven and graded")
	c.look("run", "the label was added")
	servertest.Equal(t, "what was being typed", ask(c, chromedp.Value(chromedp.CSS("#message"))), "half a thought")
	rig.Has(rig.Repo.Pulls()[0].Body, runPage)

	rig.Repo.Merge(servertest.Maintainer, rig.Repo.Pulls()[0].Number)
	c.await("#2 merged")
	for _, page := range []struct{ name, path, text string }{
		{"list", "/", "add subtracts"},
		{"overview", "/overview", "100%"},
		{"installations", "/installations", "secret-plans"},
		{"start", "/new", "Rubric"},
		{"account", "/account", "Authorship"},
	} {
		c.open(home + page.path)
		c.look(page.name, page.text)
	}

	c.follow("#sign-out")
	c.open(runPage)
	c.signIn(servertest.Outsider)
	c.look("not-found", "no run with this id")
	for path, own := range map[string]string{"/": "No runs yet", "/overview": "No runs in", "/installations": "website", "/new": "example/website"} {
		c.open(home + path)
		page := ask(c, chromedp.OuterHTML(chromedp.CSS("html")))
		rig.Has(page, own)
		rig.Lacks(page, "secret-plans", "add subtracts")
	}
}

func TestTheDemosDashboardStaysOpen(t *testing.T) {
	c := startChromium(t)
	sandboxtest.Require(t)
	onlyEnvironment(t, "AGENTFIX_DATA_DIR", t.TempDir())
	c.open(background(t, `The dashboard is at (http://[\d.:]+)`, "demo", "--serve"))
	c.signIn("maintainer")
	c.follow(".run a")
	c.await("Turn 2: review feedback")
	c.look("demo", "Proven and graded")
	c.fill("#message", "One more thing")
	c.follow("button[value=send]")
	c.await("it has ended")
}
