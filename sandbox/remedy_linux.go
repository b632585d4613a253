package sandbox

import (
	"io/fs"
	"strings"
)

// namespaceRemedy says what most likely keeps bubblewrap from making namespaces.
func namespaceRemedy(root fs.FS) string {
	is := func(setting, value string) bool {
		data, _ := fs.ReadFile(root, "proc/sys/"+setting)
		return strings.TrimSpace(string(data)) == value
	}
	switch {
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return "AppArmor restricts user namespaces, as on Ubuntu 24.04 and later. Load deploy/agentfix.apparmor on the host, " +
			"and for compose put APPARMOR_PROFILE=agentfix in .env (see docs/sandbox.md). " +
			"Or run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
	case is("kernel/unprivileged_userns_clone", "0"):
		return "Allow user namespaces: sudo sysctl kernel.unprivileged_userns_clone=1"
	case is("user/max_user_namespaces", "0"):
		return "Allow user namespaces: sudo sysctl user.max_user_namespaces=16384"
	default:
		return "It needs version 0.5 or later and user namespaces. A container allows those when started with " +
			"--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined."
	}
}
