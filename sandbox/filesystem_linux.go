package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// systemPaths are what ordinary toolchains need of the host. The rest of /etc
// stays out, as do npmrc, pip.conf, gitconfig and Maven's settings.xml, which
// can hold passwords.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d",
	"/etc/os-release", "/etc/debian_version", "/etc/localtime", "/etc/timezone", "/etc/locale.alias",
	"/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/magic", "/etc/fonts", "/etc/terminfo",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates", "/etc/crypto-policies",
	"/etc/pki/ca-trust", "/etc/pki/java", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
	"/etc/java", "/etc/java-*", "/etc/maven/m2.conf", "/etc/maven/logging", "/etc/m2.conf", "/etc/groovy",
	"/etc/python3", "/etc/python3.*", "/etc/perl", "/etc/php", "/var/lib/gems",
}

// hiddenFiles lie among the system's programs, but can hold a registry's token.
var hiddenFiles = []string{"/usr/etc/npmrc", "/usr/local/etc/npmrc"}

// addConfinement adds the namespaces and the file system to the command line.
func (w *bubblewrap) addConfinement(line *commandLine, b *box, fifos string) {
	line.add("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--uid", "1000", "--gid", "1000", "--hostname", "sandbox", "--cap-drop", "ALL",
		"--die-with-parent", "--new-session", "--clearenv", "--as-pid-1")
	if w.hasFlag("--disable-userns") {
		line.add("--disable-userns")
	}
	if filter := seccompFilter(); filter != nil {
		line.add("--seccomp", line.passData(filter))
	}
	addSystem(line)
	cover(line, systemBundle, b.authority)
	line.add("--proc", "/proc", "--dev", "/dev")
	if w.hasFlag("--size") {
		line.add("--size", strconv.Itoa(sharedMemorySize))
	}
	line.add("--tmpfs", "/dev/shm", "--remount-ro", "/dev")
	for _, file := range slices.Concat(identityFiles(owner{1000, 1000}, b.spec.Hostnames), b.files) {
		line.add("--perms", "0644", "--file", line.passData(file.content), file.path)
	}
	addMounts(line, b)
	w.supervisor.addTo(line)
	line.add("--ro-bind", line.source(fifos), commandsDir)
	line.add("--dir", b.spec.Dir, "--remount-ro", "/", "--chdir", b.spec.Dir)
}

func addSystem(line *commandLine) {
	for _, pattern := range systemPaths {
		paths, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, path := range paths {
			if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
				line.add("--symlink", target, path)
			} else if info, err := os.Stat(path); err == nil && info.Mode() == 0o644 {
				// A copy is cheaper, since bubblewrap reads the whole mount table for each mount.
				line.add("--perms", "0644", "--file", line.passPath(path), path)
			} else {
				line.add("--ro-bind-try", path, path)
			}
		}
	}
	for _, path := range hiddenFiles {
		cover(line, path, nil)
	}
}

// cover shows other content in place of one of the system's files, if there is such a file.
func cover(line *commandLine, path string, content []byte) {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		line.add("--ro-bind-data", line.passData(content), path)
	}
}

// addMounts orders volumes and mounts so that none hides another beneath it.
func addMounts(line *commandLine, b *box) {
	var mounts [][]string // each ends with its target
	for _, v := range b.volumes {
		dir := line.source(v.dir)
		if len(v.lower) == 0 {
			mounts = append(mounts, []string{"--bind", dir, v.target})
			continue
		}
		var args []string
		for _, tree := range v.lower {
			args = append(args, "--overlay-src", line.source(tree))
		}
		mounts = append(mounts, append(args, "--overlay", dir+"/upper", dir+"/work", v.target))
	}
	for _, m := range b.spec.Mounts {
		if shown := m.Source == m.Target && strings.HasPrefix(m.Target, "/usr/"); !shown {
			mounts = append(mounts, []string{"--ro-bind", line.source(m.Source), m.Target})
		}
	}
	slices.SortStableFunc(mounts, func(a, b []string) int { return cmp.Compare(a[len(a)-1], b[len(b)-1]) })
	line.add(slices.Concat(mounts...)...)
}
