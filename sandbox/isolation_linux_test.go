package sandbox_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

func TestOnlyNamedVariablesGetIn(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		box := start(t, k.engine(t, config.Sandbox{Env: []string{"MIRROR"}}), sandbox.Spec{})
		script := "env"
		if k != "host" {
			script += "; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline"
		}
		got, _ := run(t, box, sandbox.Command{Script: script})
		if strings.Contains(got, "canary-value") || !strings.Contains(got, "MIRROR=passed-value") {
			t.Errorf("the sandbox sees:\n%s", got)
		}
	})
}

func TestTheHostIsOutOfReach(t *testing.T) {
	confined(t, func(t *testing.T, k kind) {
		unmounted, shared := privateDir(t, map[string]string{"key": "secret"}), privateDir(t, map[string]string{"tool": "shown"})
		must(t, errors.Join(os.Chmod(shared, 0o777), os.Chmod(shared+"/tool", 0o666)))
		box := start(t, k.engine(t, config.Sandbox{Mounts: []string{shared}}), sandbox.Spec{Mounts: []sandbox.Mount{
			{Source: shared + "/tool", Target: sandbox.Home + "/deep/tool"},
		}})
		expect(t, box, "cat "+shared+"/tool ~/deep/tool", "shownshown")
		expect(t, box, "grep -e CapEff -e NoNewPrivs /proc/self/status", "CapEff:\t0000000000000000\nNoNewPrivs:\t1")
		expect(t, box, "id -un; touch /tmp/a /var/tmp/a /dev/shm/a ~/a", "agent")
		for _, script := range []string{
			"cat " + unmounted + "/key", "cat /etc/shadow", "echo >" + shared + "/tool", "echo >~/deep/tool",
			"touch /new", "touch /usr/new", "echo >>/etc/passwd", "touch /run/agentfix/commands/new", "ls /proc/1/fd",
			"head -c 1 /proc/1/environ",
		} {
			expectFailure(t, box, script)
		}

		sleep := sleeper()
		expect(t, box, sleep+" &", "")
		awaitProcesses(t, sleep, 1)
		status, err := os.ReadFile(hostProcesses(sleep)[0] + "/status")
		must(t, err)
		if strings.Contains(string(status), "Uid:\t0\t") || strings.Contains(string(status), "Gid:\t0\t") {
			t.Errorf("a command is root on the host:\n%s", status)
		}
	})
}

func TestSandboxesShareNothing(t *testing.T) {
	confined(t, func(t *testing.T, k kind) {
		engine := k.engine(t, config.Sandbox{})
		first, second, sleep := start(t, engine, sandbox.Spec{}), start(t, engine, sandbox.Spec{}), sleeper()
		expect(t, first, "touch /tmp/a ~/a /dev/shm/a; "+sleep+" &", "")
		awaitProcesses(t, sleep, 1)
		expect(t, second, "ls /tmp/a ~/a /dev/shm/a 2>&-; grep -lx sleep /proc/[0-9]*/comm; true", "")
	})
}

// ownServer answers one request on the sandbox's loopback.
const ownServer = `mkfifo ready; perl -MIO::Socket::INET -e '
	$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8123", Listen => 1); open R, ">ready"; close R;
	$c = $s->accept; 1 while <$c> =~ /\S/; print $c "HTTP/1.0 200 OK\r\n\r\nown"' & cat ready; `

func TestTheOnlyWayOutIsTheProxy(t *testing.T) {
	confined(t, func(t *testing.T, k kind) {
		payload := strings.Repeat("0123456789abcdef", 1<<18)
		listed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet {
				t.Errorf("a %s got through", r.Method)
			}
			answers := map[string]string{"/": r.Header.Get("Authorization"), "/large": payload}
			_, _ = io.WriteString(w, answers[r.URL.Path])
		}))
		defer listed.Close()
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an unlisted port was reached") }))
		defer other.Close()
		listedHost, otherHost := listed.Listener.Addr().String(), other.Listener.Addr().String()
		engine := k.engine(t, config.Sandbox{
			AllowHosts:          []string{listedHost},
			RegistryCredentials: []config.RegistryCredential{{Host: listedHost, Authorization: "Bearer operator"}},
		})
		box := start(t, engine, sandbox.Spec{AllowHosts: []string{otherHost}})

		expect(t, box, "grep -c : /proc/net/dev; grep -c lo: /proc/net/dev", "1\n1")
		expect(t, box, "curl -sS -u inside:secret "+listed.URL, "Bearer operator")
		expect(t, box, "curl -sS --noproxy '' "+listed.URL+"/large | wc -c", fmt.Sprint(len(payload)))
		expect(t, box, ownServer+"curl -sS http://localhost:8123", "own")
		expectFailure(t, box, "curl -f -d upload "+listed.URL)
		expectFailure(t, box, "curl -f "+other.URL)
		expectFailure(t, box, "curl -f --noproxy '' "+other.URL)
		// The server speaks no TLS, so this answer is the proxy's own, and curl trusted it.
		expect(t, box, "curl -sS -o /dev/null -w '%{http_code}' --noproxy '' https://"+listedHost, "502")

		if got := box.BlockedHosts(); !slices.Equal(got, []string{otherHost}) {
			t.Errorf("blocked hosts are %q", got)
		}
		if got := start(t, engine, sandbox.Spec{}).BlockedHosts(); len(got) > 0 {
			t.Errorf("another sandbox has blocked hosts %q", got)
		}
	})
}

func TestCallsThatIgnoreNamespacesAreDenied(t *testing.T) {
	box := kind("bubblewrap").box(t)
	denied := fmt.Sprint(int(unix.ENOSYS))
	expect(t, box, fmt.Sprintf(`perl -e 'syscall %d, 0, -3, 0; print $! + 0'`, unix.SYS_KEYCTL), denied)
	expect(t, box, fmt.Sprintf(`perl -e 'socket S, %d, 1, 0; print $! + 0'`, unix.AF_VSOCK), denied)
}

func TestGitNeverWaitsForAPagerOrAnEditor(t *testing.T) {
	box := kind("bubblewrap").box(t)
	expect(t, box, "git init -q . && touch a && git add a && git commit -qm first && git -p log --format=%s", "first")
	expectFailure(t, box, "git commit --allow-empty")
}

func TestBadSettingsNameTheirRemedy(t *testing.T) {
	sandboxtest.Require(t)
	for want, settings := range map[string]config.Sandbox{
		"bubblewrap or docker":    {Engine: "chroot"},
		"AGENTFIX_SANDBOX_MOUNTS": {Engine: "bubblewrap", Mounts: []string{filepath.Join(t.TempDir(), "missing")}},
		"AGENTFIX_ALLOW_HOSTS":    {Engine: "bubblewrap", AllowHosts: []string{"https://example.com/path"}},
	} {
		_, err := sandbox.New(t.Context(), settings, t.TempDir())
		expectProblem(t, err, want)
	}
}

func TestBubblewrapMayLieInAPrivateDirectory(t *testing.T) {
	sandboxtest.Require(t)
	installed, err := exec.LookPath("bwrap")
	must(t, err)
	dir := privateDir(t, nil)
	must(t, os.Symlink(installed, filepath.Join(dir, "bwrap")))
	t.Setenv("PATH", dir)
	engine, err := sandbox.New(t.Context(), config.Sandbox{Engine: "bubblewrap"}, sandboxtest.TempDir(t))
	must(t, err)
	must(t, engine.Close())
}

func TestWithNoSandboxNothingRuns(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	_, err := sandbox.New(t.Context(), config.Sandbox{Engine: "auto"}, t.TempDir())
	expectProblem(t, err, "install bubblewrap")
	expectProblem(t, err, "DOCKER_HOST")
}

func TestDockerUsesTheRepositorysImage(t *testing.T) {
	forKinds(t, func(t *testing.T, k kind) {
		engine := k.engine(t, config.Sandbox{})
		expect(t, start(t, engine, sandbox.Spec{Env: []string{"PATH=/first:$PATH"}}), "echo $PATH", "/first:/opt/image/bin:/usr/bin:/bin")

		registry := httptest.NewServer(http.NotFoundHandler())
		defer registry.Close()
		_, err := engine.Start(t.Context(), sandbox.Spec{Image: registry.Listener.Addr().String() + "/missing:1"})
		expectProblem(t, err, ".ai/config.yaml")
	}, "docker")
}

func expectProblem(t *testing.T, err error, remedy string) {
	t.Helper()
	if problem, ok := errors.AsType[*task.Problem](err); !ok || !strings.Contains(problem.Remedy, remedy) {
		t.Errorf("got %v, want a remedy with %q", err, remedy)
	}
}

// The other tests run as whoever started them. Root can also stand in for these two.
func TestOtherUsers(t *testing.T) {
	if os.Geteuid() != 0 || os.Getenv(onlyKind) != "" {
		t.Skip("needs root")
	}
	t.Parallel()
	sandboxtest.Require(t)
	for name, user := range map[string]struct{ tests, setpriv string }{
		"ordinary user":              {".", "--reuid=4242 --regid=4242 --clear-groups"},
		"root without CAP_SYS_ADMIN": {"OutOfReach|OnlyWayOut|Volumes", "--bounding-set=-sys_admin"},
	} {
		t.Run(name, func(t *testing.T) {
			self, err := os.Open("/proc/self/exe")
			must(t, err)
			defer self.Close()
			cmd := exec.CommandContext(t.Context(), "setpriv", append(strings.Fields(user.setpriv), "/proc/self/fd/3", "-test.run="+user.tests)...)
			cmd.Dir, cmd.ExtraFiles = "/", []*os.File{self}
			cmd.Env = []string{onlyKind + "=bubblewrap", "CI=true", "PATH=" + os.Getenv("PATH")}
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
