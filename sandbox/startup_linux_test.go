package sandbox_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

func TestWhatBashSaysAsItStartsStaysOutOfStandardOutput(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		engine, missing := k.engine(t, config.Sandbox{}), []string{"LC_ALL=xx_XX.UTF-8"}
		for _, env := range [][2][]string{{missing, nil}, {nil, missing}} {
			box := start(t, engine, sandbox.Spec{Env: env[0]})
			for range 2 {
				if got, _ := run(t, box, sandbox.Command{Script: "echo data", Env: env[1], Stderr: io.Discard}); got != "data" {
					t.Errorf("with %q, got %q", env, got)
				}
			}
		}
	})
}

func TestAStartupFileRunsOnceAndAsPartOfItsCommand(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		engine, file := k.engine(t, config.Sandbox{}), "BASH_ENV=$HOME/startup"
		for _, env := range [][2][]string{{{file}, nil}, {nil, {file}}} {
			box := start(t, engine, sandbox.Spec{Env: env[0]})
			expect(t, box, `echo 'echo "out $WHO"; echo err >&2; [[ $READS ]] && cat; echo >>~/runs' >~/startup`, "")
			var stderr bytes.Buffer
			got, _ := run(t, box, sandbox.Command{
				Script: "cat", Env: append([]string{"WHO=me"}, env[1]...), Stdin: strings.NewReader("input"), Stderr: &stderr,
			})
			if got != "out me\ninput" || stderr.String() != "err\n" {
				t.Errorf("with %q, got %q and %q", env, got, &stderr)
			}
			got, _ = run(t, box, sandbox.Command{Script: "grep -c ^ ~/runs", Env: append([]string{"READS=1"}, env[1]...)})
			if got != "out \nerr\n2" {
				t.Errorf("with %q, got %q", env, got)
			}
		}
	})
}

func TestTMOUTDoesNotInterruptReadingALongScript(t *testing.T) {
	confined(t, func(t *testing.T, k kind) {
		box := start(t, k.engine(t, config.Sandbox{}), sandbox.Spec{Env: []string{"TMOUT=0.00001"}})
		for range 20 {
			expect(t, box, ": "+strings.Repeat("x", 200<<10)+"; printenv TMOUT", "0.00001")
		}
	})
}

// imageWith returns the tests' image with further variables.
func imageWith(t *testing.T, k kind, env ...string) string {
	t.Helper()
	settings, later := k.settings(t, config.Sandbox{}), context.WithoutCancel(t.Context())
	api, err := client.New(client.FromEnv)
	must(t, err)
	t.Cleanup(func() { _ = api.Close() })
	created, err := api.ContainerCreate(t.Context(), client.ContainerCreateOptions{Config: &container.Config{
		Image: settings.Image, Cmd: []string{"true"}, Env: env,
	}})
	must(t, err)
	t.Cleanup(func() { _, _ = api.ContainerRemove(later, created.ID, client.ContainerRemoveOptions{}) })
	image, err := api.ContainerCommit(t.Context(), created.ID, client.ContainerCommitOptions{})
	must(t, err)
	t.Cleanup(func() { _, _ = api.ImageRemove(later, image.ID, client.ImageRemoveOptions{}) })
	return image.ID
}

func TestAnImagesToolsWriteInTheHomeDirectory(t *testing.T) {
	forKinds(t, func(t *testing.T, k kind) {
		image := imageWith(t, k, "GOPATH=/go", "CARGO_HOME=/usr/local/cargo", "RUSTUP_HOME=/usr/local/rustup", "GEM_HOME=/usr/local/bundle",
			"MAVEN_CONFIG=/root/.m2", "PATH=/go/bin:/usr/local/cargo/bin:/usr/bin:/bin")
		box := start(t, k.engine(t, config.Sandbox{}), sandbox.Spec{Image: image})
		expect(t, box, `mkdir "$GOPATH" "$CARGO_HOME" "$GEM_HOME" && echo $RUSTUP_HOME $GEM_PATH ${MAVEN_CONFIG-unset} ${GOCACHE-unset}`,
			"/usr/local/rustup /usr/local/bundle: unset unset")
		expect(t, box, "echo $PATH", "/home/agent/go/bin:/go/bin:/home/agent/.cargo/bin:/usr/local/cargo/bin:/usr/bin:/bin")
		expect(t, box, `[[ $(<"$SSL_CERT_FILE") == "$(</etc/ssl/certs/ca-certificates.crt)" ]] && echo same`, "same")
	}, "docker")
}

func TestCommonClientsTrustTheProxy(t *testing.T) {
	forKinds(t, func(t *testing.T, k kind) {
		// The proxy cannot verify this server, and says so to any client that trusts the proxy itself.
		server := httptest.NewUnstartedServer(nil)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		defer server.Close()
		engine := k.engine(t, config.Sandbox{AllowHosts: []string{server.Listener.Addr().String()}})
		box := start(t, engine, sandbox.Spec{Env: []string{"URL=" + server.URL, "no_proxy=", "NO_PROXY="}})
		for _, client := range []string{
			`wget -t1 -O- $URL`, `curl -fsS $URL`, `env -u CURL_CA_BUNDLE -u SSL_CERT_FILE curl -fsS $URL`, `git ls-remote $URL`,
			`ruby -ropen-uri -e 'URI.open(ENV["URL"])'`, `php -d display_errors=1 -r 'file_get_contents(getenv("URL"));'`,
		} {
			output, exit := run(t, box, sandbox.Command{Script: client})
			if missing := exit.Code == 127 && os.Getenv("CI") != "true"; !missing && !regexp.MustCompile(`[ /]502\b`).MatchString(output) {
				t.Errorf("%s printed:\n%s", client, output)
			}
		}
	}, "bubblewrap")
}

func TestAnImagesStartupFileIsForItsCommandsAlone(t *testing.T) {
	forKinds(t, func(t *testing.T, k kind) {
		image := imageWith(t, k, "BASH_ENV=/startup/file")
		files := privateDir(t, map[string]string{"file": "echo welcome\n"})
		must(t, errors.Join(os.Chmod(files, 0o755), os.Chmod(files+"/file", 0o644)))
		box := start(t, k.engine(t, config.Sandbox{}), sandbox.Spec{Image: image, Mounts: []sandbox.Mount{{Source: files, Target: "/startup"}}})
		for range 2 {
			expect(t, box, "echo $BASH_ENV", "welcome\n/startup/file")
		}
	}, "docker")
}

func TestASandboxStartsWhenTheSharedSupervisorCannotRun(t *testing.T) {
	forKinds(t, func(t *testing.T, k kind) {
		k.engine(t, config.Sandbox{})
		state := sandboxtest.TempDir(t)
		engine, err := sandbox.New(t.Context(), k.settings(t, config.Sandbox{}), state)
		must(t, err)
		defer engine.Close()
		// A noexec mount, which a test cannot make, gives the same refusal.
		shared, _ := filepath.Glob(state + "/programs/*/supervisor")
		must(t, os.Chmod(shared[0], 0))
		expect(t, start(t, engine, sandbox.Spec{}), "cat /proc/1/comm; [[ ! -r /run/agentfix/bin/supervisor ]]", "supervisor")
	}, "bubblewrap")
}

func TestDockerIsChosenWithTheReasonThatBubblewrapWasNot(t *testing.T) {
	if os.Getenv(onlyKind) != "" {
		t.Skip("this run is for one engine")
	}
	_, image := sandboxtest.Docker(t)
	t.Setenv("PATH", t.TempDir())
	engine := sandboxtest.EngineWith(t, config.Sandbox{Image: image})
	if why := engine.Abilities().PassedOver; engine.Name() != "docker" || why == nil || !strings.Contains(why.Reason, "not installed") {
		t.Errorf("got %s, because %v", engine.Name(), why)
	}
}
