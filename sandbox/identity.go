package sandbox

import (
	"fmt"
	"strings"
)

// sharedMemorySize is the size of /dev/shm, which browsers and databases use.
const sharedMemorySize = 512 << 20

// generatedFile is a read-only file that the engine makes for a sandbox.
type generatedFile struct {
	path    string
	content []byte
}

// identityFiles stand in for the host's accounts and names.
func identityFiles(user owner, hostnames []string) []generatedFile {
	return []generatedFile{
		{"/etc/passwd", fmt.Appendf(nil, "root:x:0:0::/root:/bin/false\nagent:x:%d:%d::%s:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n", user.uid, user.gid, Home)},
		{"/etc/group", fmt.Appendf(nil, "root:x:0:\nagent:x:%d:\nnogroup:x:65534:\n", user.gid)},
		{"/etc/hosts", fmt.Appendf(nil, "127.0.0.1 %s\n::1 localhost ip6-localhost\n", strings.Join(append([]string{"localhost", "sandbox"}, hostnames...), " "))},
		{"/etc/nsswitch.conf", []byte("passwd: files\ngroup: files\nhosts: files\n")},
		// Mounted repositories belong to the host's user, and a commit needs a name.
		{"/etc/gitconfig", []byte("[safe]\n\tdirectory = *\n[user]\n\tname = agent\n\temail = agent@sandbox.invalid\n")},
	}
}
