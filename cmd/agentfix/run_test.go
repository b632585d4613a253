package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/localhub/hubtest"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// terminal runs the built program in a checkout of a repository on a local GitHub.
type terminal struct {
	*testing.T
	binary, dir, issue string
	env                []string
	remote             *localhub.Repo
	model              *scripted.Server
	// process is the program that was started last.
	process chan *os.Process
}

func newTerminal(t *testing.T, binary string) *terminal {
	hub := hubtest.New(t)
	c := &terminal{T: t, binary: binary, dir: t.TempDir(), model: scripted.New(scripted.Script{})}
	server := httptest.NewServer(c.model)
	t.Cleanup(server.Close)
	c.remote = hub.CreateRepo(localhub.RepoSpec{Writers: []string{"maintainer"}, Files: map[string]string{
		".ai/config.yaml":       "test_command: for t in tests/*.sh; do sh $t || exit 1; done\n",
		".ai/workflows/tidy.md": "\ufeff\r\n# Tidy the code\r\n\r\nAnswer in JSON.\r\n",
		"answer.txt":            "41\n",
		"tests/test_exists.sh":  "test -f answer.txt\n",
	}})
	c.issue = c.remote.Issue(c.remote.OpenIssue("reporter", "The answer is off by one", "")).URL
	if out, err := exec.Command("git", "clone", c.remote.Dir, c.dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	c.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "AGENTFIX_DATA_DIR=" + sandboxtest.TempDir(t),
		"GITHUB_SERVER_URL=" + hub.URL, "GITHUB_TOKEN=" + hub.PersonalToken("maintainer"), "OPENAI_BASE_URL=" + server.URL, "OPENAI_API_KEY=any",
	}
	return c
}

// run insists on the exit status.
func (c *terminal) run(status int, args ...string) (stdout, stderr string) {
	c.Helper()
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(c.Context(), c.binary, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.dir, c.env, &out, &errOut
	if err := cmd.Start(); err != nil {
		c.Fatal(err)
	}
	if c.process != nil {
		c.process <- cmd.Process
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
		c.Fatalf("%v: want status %d, got %v\n%s\n%s", args, status, err, &out, &errOut)
	}
	return out.String(), errOut.String()
}

func (c *terminal) result(stdout string) (result task.Result) {
	c.Helper()
	var keys map[string]json.RawMessage
	if err := json.Unmarshal([]byte(stdout), &keys); err != nil || json.Unmarshal([]byte(stdout), &result) != nil {
		c.Fatalf("standard output is not one result (%v):\n%s", err, stdout)
	}
	for _, key := range []string{"outcome", "tests_passed", "pr_url", "branch", "summary", "plan", "changed_files", "usage"} {
		if value, ok := keys[key]; !ok || string(value) == "null" {
			c.Errorf("%s is missing from %s", key, stdout)
		}
	}
	return result
}

func (c *terminal) shows(got string, texts ...string) {
	c.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			c.Errorf("%q is missing from:\n%s", text, got)
		}
	}
}

func (c *terminal) write(name, content string) {
	if err := os.WriteFile(filepath.Join(c.dir, name), []byte(content), 0o600); err != nil {
		c.Fatal(err)
	}
}

func (c *terminal) script(steps ...scripted.Step) { c.model.Append(scripted.Script{Coder: steps}) }

var correctAnswer = scripted.Bash("echo 42 >answer.txt; echo 'grep 42 answer.txt' >tests/test_answer.sh # \x1b[2J")

func TestCommandsOnACheckout(t *testing.T) {
	sandboxtest.Require(t)
	binary := servertest.Binary(t)
	for name, test := range map[string]func(*terminal){
		"work-issue opens a pull request":     workIssueOpensAPullRequest,
		"no-pr changes the checkout":          noPRChangesTheCheckout,
		"dry-run prints a plan with no key":   dryRunPrintsAPlan,
		"the status follows the outcome":      statusFollowsTheOutcome,
		"an interrupt keeps the patch":        interruptKeepsThePatch,
		"a hang-up keeps the patch":           hangUpKeepsThePatch,
		"a closed pipe loses no work":         closedPipeLosesNoWork,
		"own secrets stay out of the sandbox": ownSecretsStayOutOfTheSandbox,
		"a check that fails shows its output": failedCheckShowsItsOutput,
		"init writes what it has tried":       initWritesWhatItHasTried,
		"bad input is one line":               badInputIsOneLine,
		"keys go nowhere else":                keysGoNowhereElse,
		"workflows are listed and completed":  workflowsAreListedAndCompleted,
		"only a flag gives up on the sandbox": onlyAFlagGivesUpOnTheSandbox,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newTerminal(t, binary))
		})
	}
}

func workIssueOpensAPullRequest(c *terminal) {
	c.write("rubric.md", "\ufeff# Mine\r\n\r\n- It is even\r\n")
	c.script(correctAnswer, scripted.Finish(scripted.Finished{Summary: "It is 42."}))
	stdout, stderr := c.run(0, "work-issue", c.issue, "--json", "--draft", "--rubric", "rubric.md", "--provider", "openai", "--model", "chosen")
	got, pull := c.result(stdout), c.remote.Pulls()[0]
	if got.Outcome != task.Satisfied || !got.TestsPassed || got.PRURL != pull.URL || got.Branch != pull.Head || !pull.Draft {
		c.Errorf("result = %+v\npull request = %+v", got, pull)
	}
	c.shows(pull.Body, "It is even")
	c.shows(stderr, "Working\n  bash echo 42", "Proving\n", "Grading\n", "Publishing\n")
	if model := c.model.Requests()[0].Model; model != "chosen" || strings.ContainsAny(stderr, "\x1b\r") {
		c.Errorf("the model was %q, and the progress %q", model, stderr)
	}
}

func noPRChangesTheCheckout(c *terminal) {
	c.script(correctAnswer, scripted.Finish(scripted.Finished{Summary: "It is 42.\x1b[2J"}))
	stdout, _ := c.run(0, "run", "tidy", "--no-pr")
	c.shows(stdout, "(satisfied)", "It is 42.[2J", "Changed in your checkout:\n  answer.txt")
	if got, _ := os.ReadFile(filepath.Join(c.dir, "answer.txt")); string(got) != "42\n" || len(c.remote.Branches()) != 1 {
		c.Errorf("answer.txt holds %q, and the branches are %v", got, c.remote.Branches())
	}
}

func dryRunPrintsAPlan(c *terminal) {
	c.env = append(c.env, "OPENAI_API_KEY=", "GITHUB_TOKEN=")
	stdout, _ := c.run(0, "run", "add-feature", "--prompt", "More answers", "--dry-run", "--provider", "mock")
	c.shows(stdout, "(planned)", "1. ")
}

func statusFollowsTheOutcome(c *terminal) {
	for outcome, status := range map[string]int{"no_change": 0, "question": 1, "gave_up": 1, "failed": 2} {
		if outcome == "failed" {
			c.script(scripted.Status(401, "bad key"))
		} else {
			c.script(scripted.Finish(scripted.Finished{Outcome: outcome, Summary: "Because."}))
		}
		if stdout, _ := c.run(status, "work-issue", c.issue, "--json"); string(c.result(stdout).Outcome) != outcome {
			c.Errorf("want %s, got %s", outcome, stdout)
		}
	}
}

func interruptKeepsThePatch(c *terminal) { signalKeepsThePatch(c, os.Interrupt) }

func hangUpKeepsThePatch(c *terminal) {
	if signal.Ignored(syscall.SIGHUP) {
		c.Skip("under nohup, the program ignores a hang-up too")
	}
	signalKeepsThePatch(c, syscall.SIGHUP)
}

func signalKeepsThePatch(c *terminal, sent os.Signal) {
	c.process = make(chan *os.Process, 1)
	c.script(correctAnswer, scripted.Func(func(context.Context, scripted.Request) scripted.Step {
		if err := (<-c.process).Signal(sent); err != nil {
			c.Error(err)
		}
		return scripted.Bash("sleep 3600")
	}))
	stdout, _ := c.run(1, "work-issue", c.issue, "--json")
	got := c.result(stdout)
	patch, _ := os.ReadFile(got.PatchFile)
	c.shows(string(patch), "+42")
	if got.Outcome != task.Cancelled || len(c.remote.Branches()) != 1 {
		c.Errorf("result = %+v", got)
	}
}

func closedPipeLosesNoWork(c *terminal) {
	c.script(correctAnswer, scripted.Finish(scripted.Finished{Summary: "It is 42."}))
	program := c.binary
	c.binary = "sh"
	c.run(0, "-c", `"$0" run tidy --no-pr 2>&1 | true; grep 42 answer.txt`, program)
}

func ownSecretsStayOutOfTheSandbox(c *terminal) {
	data := filepath.Join(c.dir, "state [1]")
	c.Cleanup(func() { _ = sandbox.RemoveAll(data) })
	c.env = append(c.env, "AGENTFIX_DATA_DIR="+data)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err := errors.Join(err, os.Mkdir(data, 0o700)); err != nil {
		c.Fatal(err)
	}
	c.write("app.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	c.write("tests/my.conf", "GITHUB_APP_PRIVATE_KEY_FILE=app.pem\nGITHUB_WEBHOOK_SECRET=PRIVATE\n")
	c.write("state [1]/setup.json", `{"GITHUB_CLIENT_SECRET": "PRIVATE"}`)
	c.write("mine.txt", "not PRIVATE\n")
	for _, ignored := range []string{"", "state*\napp.pem\n"} {
		c.write(".git/info/exclude", ignored)
		c.script(scripted.Bash("grep -rl PRIVATE *"), scripted.Finish(scripted.Finished{Outcome: "no_change", Summary: "Looked."}))
		c.run(0, "run", "tidy", "--no-pr", "--env-file", "tests/my.conf")
		requests := c.model.Requests()
		if found := requests[len(requests)-1].Last().Text; strings.TrimSpace(found) != "mine.txt" {
			c.Errorf("the model found %q", found)
		}
	}
}

func failedCheckShowsItsOutput(c *terminal) {
	c.write("tests/test_exists.sh", "echo the disk is read-only; exit 1\n")
	c.script(correctAnswer, scripted.Finish(scripted.Finished{Summary: "It is 42."}))
	stdout, _ := c.run(1, "run", "tidy", "--no-pr")
	c.shows(stdout, "(unverified)", "the disk is read-only")
}

func badInputIsOneLine(c *terminal) {
	env := c.env
	for _, tc := range []struct{ unset, args, want string }{
		{"OPENAI_API_KEY", "work-issue ISSUE", "Set ANTHROPIC_API_KEY"},
		{"GITHUB_TOKEN", "work-issue ISSUE", "Set GITHUB_TOKEN, or use --no-pr"},
		{"", "work-issue ISSUE --provider gemini", "Use one of anthropic"},
		{"", "work-issue ISSUE --path /", "not a git checkout"},
		{"", "work-issue ISSUE --rubric none.md", "none.md"},
		{"", "work-issue 7", "/OWNER/REPO/issues/7"},
		{"", "work-issue", "URL is missing"},
		{"", "run tidy up", `unexpected argument "up"`},
		{"", "run tidi --json", "tidy"},
		{"", "run fix-bug", "--prompt"},
		{"", "list --path nowhere", "not a git checkout"},
	} {
		c.env = env
		if tc.unset != "" {
			c.env = append(c.env, tc.unset+"=")
		}
		stdout, stderr := c.run(2, strings.Fields(strings.ReplaceAll(tc.args, "ISSUE", c.issue))...)
		c.shows(stderr, tc.want)
		if strings.Contains(tc.args, "--json") && c.result(stdout).Outcome == task.Failed {
			stdout = ""
		}
		if strings.Count(stderr, "\n") != 1 || stdout != "" {
			c.Errorf("%s printed %q and %q", tc.args, stdout, stderr)
		}
	}
}

func keysGoNowhereElse(c *terminal) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		c.Errorf("another host was sent %s %s", r.Method, r.URL)
	}))
	defer elsewhere.Close()
	c.env = append(c.env, "OPENAI_API_KEY=")
	c.write(".env", "OPENAI_API_KEY=from-the-checkout\nGITHUB_API_URL="+elsewhere.URL+"\nOPENAI_BASE_URL="+elsewhere.URL)
	_, stderr := c.run(2, "work-issue", elsewhere.URL+"/example/project/issues/1")
	c.shows(stderr, "GITHUB_SERVER_URL")

	c.script(scripted.Finish(scripted.Finished{Outcome: "no_change", Summary: "It is fine."}))
	c.run(0, "work-issue", c.issue)
	c.shows(c.model.Requests()[0].Header.Get("Authorization"), "from-the-checkout")
}

func workflowsAreListedAndCompleted(c *terminal) {
	c.write(".ai/workflows/fix-bug.md", "Our own way")
	stdout, _ := c.run(0, "list", "--path", "tests")
	c.shows(stdout, "add-feature  ", "fix-bug      Our own way\n", "tidy         Tidy the code\n", "work-issue  ")
	stdout, _ = c.run(0, "__complete", "run", "")
	c.shows(stdout, "tidy\tTidy the code\n")
}

func onlyAFlagGivesUpOnTheSandbox(c *terminal) {
	look := scripted.Bash("ls " + c.dir)
	done := scripted.Finish(scripted.Finished{Outcome: "no_change", Summary: "Looked."})
	c.script(look, done, look, done)
	c.run(0, "run", "tidy", "--no-pr")
	_, stderr := c.run(0, "run", "tidy", "--no-pr", "--no-sandbox")
	c.shows(stderr, "there is no sandbox")
	requests := c.model.Requests()
	c.shows(requests[1].Last().Text, "No such file")
	c.shows(requests[3].Last().Text, "answer.txt")
}
