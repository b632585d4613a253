package sandbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

const listFiles = `grep -r '' . | LC_ALL=C sort`

func workspace(changes string, layers ...string) sandbox.Spec {
	return sandbox.Spec{Dir: "/workspace", Volumes: []sandbox.Volume{{Target: "/workspace", Layers: layers, Changes: changes}}}
}

func TestVolumesStackAndCarryOn(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		natural, copying := k.engine(t, config.Sandbox{}), k.engine(t, config.Sandbox{})
		sandbox.DisableOverlays(copying)
		t.Logf("overlays work here: %v", sandbox.UsesOverlays(natural))
		for name, engines := range map[string][2]sandbox.Engine{
			"as probed": {natural, natural}, "copies": {copying, copying},
			"overlays lost": {natural, copying}, "overlays gained": {copying, natural},
		} {
			t.Run(name, func(t *testing.T) { stackVolumes(t, engines[0], engines[1]) })
		}
	})
}

func stackVolumes(t *testing.T, first, second sandbox.Engine) {
	t.Helper()
	base := privateDir(t, map[string]string{"edited": "base", "deleted": "base", "replaced/old": "base", "kept/file": "base", "covered": "base"})
	past := time.Unix(1e9, 0)
	must(t, os.Chtimes(filepath.Join(base, "kept/file"), past, past))
	setup := filepath.Join(privateDir(t, nil), "setup")

	box := start(t, first, workspace(setup, base))
	expect(t, box, "echo -setup >>edited; rm -r deleted replaced; mkdir replaced; echo setup >replaced/new; ln -s kept/file link; chmod 555 replaced", "")
	if _, err := second.Start(t.Context(), workspace(setup, base)); err == nil {
		t.Error("two sandboxes got the same Changes")
	}
	must(t, box.Close())

	cached := filepath.Join(privateDir(t, nil), "cached")
	must(t, os.Rename(setup, cached))
	layers := []string{base, cached, privateDir(t, map[string]string{"covered": "top"})}
	const stacked = "./covered:top\n./edited:base-setup\n./kept/file:base\n./replaced/new:setup"
	turn := privateDir(t, nil)
	box = start(t, first, workspace(turn, layers...))
	expect(t, box, "stat -Lc %Y link; stat -c %a replaced; echo turn >added; rm edited", "1000000000\n555")
	must(t, box.Close())

	expect(t, start(t, second, workspace(turn, layers...)), listFiles, "./added:turn\n./covered:top\n./kept/file:base\n./replaced/new:setup")
	expect(t, start(t, second, workspace(privateDir(t, nil), layers...)), listFiles, stacked)
	if got, _ := os.ReadFile(filepath.Join(base, "edited")); string(got) != "base" {
		t.Errorf("a layer was changed to %q", got)
	}
}

func TestLinksInVolumesNeverLeadTheHostOutside(t *testing.T) {
	engine := kind("bubblewrap").engine(t, config.Sandbox{})
	sandbox.DisableOverlays(engine)
	outside, lower := privateDir(t, map[string]string{"key": "secret"}), privateDir(t, nil)
	for _, name := range []string{"dir", ".agentfix-whole", ".agentfix-overlay"} {
		must(t, os.Symlink(outside, filepath.Join(lower, name)))
	}
	box := start(t, engine, workspace(privateDir(t, nil), lower, privateDir(t, map[string]string{"dir/key": "planted"})))
	expect(t, box, listFiles, "./dir/key:planted")
	if got, _ := os.ReadFile(filepath.Join(outside, "key")); string(got) != "secret" {
		t.Errorf("the file outside now holds %q", got)
	}
}

func TestLockedDirectoriesAreStillRemoved(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		changes := privateDir(t, nil)
		box := start(t, k.engine(t, config.Sandbox{}), workspace(changes, privateDir(t, nil)))
		expect(t, box, "for dir in . ~; do mkdir -p $dir/a/b; touch $dir/a/b/c; chmod 0 $dir/a/b; chmod 555 $dir/a; done", "")
		must(t, box.Close())
		must(t, sandbox.RemoveAll(changes))
		if _, err := os.Stat(changes); !os.IsNotExist(err) {
			t.Errorf("Changes is still there: %v", err)
		}
	})
}

func TestPathsInVariablesReachVolumes(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		home := privateDir(t, map[string]string{"bin/tool": "echo found"})
		must(t, os.Chmod(filepath.Join(home, "bin/tool"), 0o700))
		spec := workspace(privateDir(t, nil), privateDir(t, map[string]string{"file": "read"}))
		spec.Volumes = append(spec.Volumes, sandbox.Volume{Target: sandbox.Home, Layers: []string{home}, Changes: privateDir(t, nil)})
		spec.Env = []string{"PATH=" + sandbox.Home + "/bin:$PATH", "FILE=/workspace/file"}
		expect(t, start(t, k.engine(t, config.Sandbox{}), spec), `tool; bash ~/bin/tool; cat "$FILE"`, "found\nfound\nread")
	})
}

func TestAbilitiesMatchWhatCommandsSee(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		engine := k.engine(t, config.Sandbox{})
		box := start(t, engine, sandbox.Spec{})
		dir, _ := run(t, box, sandbox.Command{Script: "pwd -P"})
		inode, _ := run(t, box, sandbox.Command{Script: "stat -L -c %d:%i /bin/bash"})
		bash, err := os.Stat("/bin/bash")
		must(t, err)
		hosts := bash.Sys().(*syscall.Stat_t)
		seen := sandbox.Abilities{StablePaths: dir == sandbox.Home, HostToolchains: inode == fmt.Sprintf("%d:%d", hosts.Dev, hosts.Ino)}
		if !seen.HostToolchains {
			_, seen.Image = sandboxtest.Docker(t)
		}
		if stated := engine.Abilities(); stated != seen {
			t.Errorf("stated %+v, seen %+v", stated, seen)
		}
	})
}
