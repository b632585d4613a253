package toolchain

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
)

type files = map[string]string

// fakeHost lays files out in a home directory, which "~" stands for, and searches only the given directories.
func fakeHost(t *testing.T, content files, bins ...string) host {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	h := host{home: home}
	for name, text := range content {
		h.write(t, name, text)
	}
	for _, bin := range bins {
		h.bins = append(h.bins, filepath.Join(home, bin))
	}
	return h
}

func (h host) write(t *testing.T, name, text string) {
	t.Helper()
	file := filepath.Join(h.home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(strings.ReplaceAll(text, "~", h.home)), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func (h host) must(t *testing.T, tools ...string) Set {
	t.Helper()
	found, err := supplyHost(t.Context(), h, Request{Needed: tools})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func (h host) onPath(found Set, bin string) bool {
	return strings.Contains(found.Env[len(found.Env)-1], ":"+filepath.Join(h.home, bin)+":")
}

func says(text string) string { return "#!/bin/sh\necho " + text + "\n" }

func TestShimsLeadToInstallationsWithoutTheirCredentials(t *testing.T) {
	h := fakeHost(t, files{
		".pyenv/shims/python3": says("~/.pyenv/versions/3.12.1"), ".pyenv/versions/3.12.1/bin/python3": "", ".pyenv/versions/3.12.1/pip.conf": "",
		".cargo/bin/rustc": says("~/.rustup/toolchains/stable"), ".cargo/credentials.toml": "", ".rustup/toolchains/stable/bin/rustc": "",
		".nvm/v22/bin/node": "", ".nvm/v22/include/node/node.h": "", ".nvm/v22/etc/npmrc": "",
		"maven/bin/mvn": "", "maven/bin/m2.conf": "", "maven/conf/settings.xml": "", "maven/conf/logging/a": "", ".m2/settings.xml": "",
	}, ".pyenv/shims", ".cargo/bin", ".nvm/v22/bin", "maven/bin")

	found := h.must(t, "python")
	var mounted []string
	for _, mount := range found.Mounts {
		mounted = append(mounted, strings.TrimPrefix(mount.Source, h.home+"/"))
	}
	want := []string{".nvm/v22/bin", ".nvm/v22/include", ".pyenv/versions/3.12.1/bin", ".rustup/toolchains/stable/bin", "maven/bin", "maven/conf/logging"}
	if !slices.Equal(mounted, want) {
		t.Errorf("mounts = %q, want %q", mounted, want)
	}
	if !h.onPath(found, ".rustup/toolchains/stable/bin") || h.onPath(found, ".pyenv/shims") || !strings.HasPrefix(found.Env[0], "PATH="+HomePath+":") {
		t.Errorf("want HomePath, then installations and no shims: %q", found.Env)
	}
}

func TestUnusableToolchainIsAProblemOnlyWhenNeeded(t *testing.T) {
	for name, tt := range map[string]struct {
		files  files
		reason string
	}{
		"missing":          {files{}, "`node` was not found"},
		"broken shim":      {files{"bin/node": says("no version is set") + "exit 1"}, "no version is set"},
		"silent shim":      {files{"bin/node": says("hello")}, "does not say where"},
		"prefix is a home": {files{"bin/node": "", "include/node/node.h": "", ".npmrc": ""}, "home directory"},
	} {
		t.Run(name, func(t *testing.T) {
			h := fakeHost(t, tt.files, "bin")
			if found := h.must(t); len(found.Mounts) > 0 {
				t.Errorf("mounts = %v, want none", found.Mounts)
			}
			var problem *task.Problem
			if _, err := supplyHost(t.Context(), h, Request{Needed: []string{"node@20"}}); !errors.As(err, &problem) ||
				!strings.Contains(problem.Reason, "Node.js") || !strings.Contains(problem.Reason, tt.reason) || !strings.Contains(problem.Remedy, "`node`") {
				t.Errorf("error = %v, want a problem with %q", err, tt.reason)
			}
		})
	}
}

func TestShimIsAskedOnceAndARepairNeedsNoRestart(t *testing.T) {
	h := fakeHost(t, files{"shims/node": "#!/bin/sh\nexit 1\n", "v22/bin/node": ""}, "shims")
	h.must(t)
	h.write(t, "shims/node", says("asked >>~/log; echo ~/v22"))
	h.must(t, "node")
	if found := h.must(t, "node"); !h.onPath(found, "v22/bin") {
		t.Errorf("the repaired installation is not on PATH: %q", found.Env)
	}
	if log, err := os.ReadFile(filepath.Join(h.home, "log")); err != nil || string(log) != "asked\n" {
		t.Errorf("log = %q, %v; want one question", log, err)
	}
}

func TestNewerInstallationIsUsedOnlyWhenTheRepositoryAsks(t *testing.T) {
	content := files{}
	for _, version := range []string{"3.9.1", "3.11.7", "3.12.1", "3.13.0"} {
		content["versions/"+version+"/bin/python3"], content["versions/"+version+"/lib/python3/os.py"] = says("Python "+version), ""
	}
	h := fakeHost(t, content, "versions/3.11.7/bin")
	for tool, want := range map[string]string{"python": "3.11.7", "python@3.9": "3.11.7", "python@3.12": "3.12.1", "python@3.99": "3.11.7"} {
		if found := h.must(t, tool); !h.onPath(found, "versions/"+want+"/bin") {
			t.Errorf("%s: want %s in %q", tool, want, found.Env)
		}
	}
}

func TestFingerprintFollowsAnUpgradeInPlace(t *testing.T) {
	h := fakeHost(t, files{"go/bin/go": "old", "go/pkg/tool/compile": ""}, "go/bin")
	before := h.must(t).Fingerprint
	if again := h.must(t, "go").Fingerprint; again != before {
		t.Errorf("fingerprint changed by itself: %s, then %s", before, again)
	}
	h.write(t, "go/bin/go", "a newer one")
	if h.must(t).Fingerprint == before {
		t.Error("fingerprint outlived an upgrade")
	}
}

func TestVersionManagersAreFoundWithoutALoginShell(t *testing.T) {
	content := files{}
	for _, version := range []string{"v9.11.2", "v22.3.0"} {
		content[".nvm/versions/node/"+version+"/bin/node"], content[".nvm/versions/node/"+version+"/include/node/node.h"] = "", ""
	}
	h := thisHost(fakeHost(t, content).home, ".:bin")
	if want := filepath.Join(h.home, ".nvm/versions/node/v22.3.0/bin"); h.bins[0] != want {
		t.Errorf("searched first: %s, want %s", h.bins[0], want)
	}
}
