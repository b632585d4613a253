package server

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseProgramPages leaves the executable's code and tables to the system's file cache, which may
// then drop them first. Most of what is mapped was used once, and a page comes back when it is needed.
func releaseProgramPages() {
	program, _ := os.Executable() // with either missing, nothing matches
	regions, _ := os.ReadFile("/proc/self/smaps")
	var heading string
	for line := range strings.Lines(string(regions)) {
		switch fields := strings.Fields(line); {
		case !strings.HasSuffix(fields[0], ":"):
			heading = line
		// A region with pages of its own, as after relocation, could not be read back from the file.
		case fields[0] == "Anonymous:" && fields[1] == "0" && strings.HasSuffix(heading, " "+program+"\n"):
			var start, end uintptr
			var mode string
			if _, err := fmt.Sscanf(heading, "%x-%x %s", &start, &end, &mode); err == nil && !strings.Contains(mode, "w") {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			}
		}
	}
}
