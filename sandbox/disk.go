package sandbox

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentfix/agentfix/agent/task"
)

const (
	// minFreeToStart is the free space below which no sandbox starts.
	minFreeToStart = 256 << 20
	// minFreeToWrite is kept for the database, whatever the limit allows.
	minFreeToWrite = 128 << 20
	// diskSlack lets a sandbox that is over its limit work at freeing space.
	diskSlack = 4 << 20
	// countPauseFactor is how many times longer than a count the pause after it lasts.
	countPauseFactor = 200
)

func freeSpace(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err //nolint:unconvert // The types differ by system.
}

func checkFreeSpace(dir string) error {
	free, err := freeSpace(dir)
	if err != nil || free >= minFreeToStart {
		return err
	}
	return &task.Problem{
		Reason: fmt.Sprintf("The data directory's disk has only %s free.", formatBytes(free)),
		Remedy: fmt.Sprintf("Free at least %s on it, or move AGENTFIX_DATA_DIR.", formatBytes(minFreeToStart)),
	}
}

// diskMeter watches what a sandbox writes. Counting files is slow, so it counts
// seldom, unless the disk has lost enough free space for the limit to be in reach.
type diskMeter struct {
	// dirs hold what the sandbox writes, on the disk of the first.
	dirs  []string
	limit int64
	// allowed is the limit, or a little above a use that has already passed it.
	allowed int64
	// used is the last count, and lost every loss of free space since.
	used, lost int64
	free       int64
	// due is when to count in any case, as space that others free hides a loss.
	due time.Time
}

func newDiskMeter(dirs []string, limit int64) *diskMeter {
	free, _ := freeSpace(dirs[0]) // checkFreeSpace has just read it
	return &diskMeter{dirs: dirs, limit: limit, allowed: limit, free: free, due: time.Now().Add(5 * time.Second)}
}

// breach names the limit on disk space that has been passed, if any.
func (m *diskMeter) breach() breach {
	free, err := freeSpace(m.dirs[0])
	if err != nil {
		return ""
	}
	m.free, m.lost = free, m.lost+max(m.free-free, 0)
	if free < minFreeToWrite && m.lost > diskSlack {
		return "The host's disk is almost full."
	}
	if m.lost < (m.allowed-m.used)/2 && time.Now().Before(m.due) {
		return ""
	}
	allowed := m.allowed
	if m.recount(); m.used < allowed {
		return ""
	}
	return breach(fmt.Sprintf("The sandbox reached its disk limit of %s; remove files to go on.", formatBytes(m.limit)))
}

// recount counts what is there now, and takes it as the new starting point.
func (m *diskMeter) recount() {
	began := time.Now()
	m.used, m.lost = 0, 0
	for _, dir := range m.dirs {
		// Files come and go during the walk, so its errors mean nothing.
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil {
				if info, err := entry.Info(); err == nil {
					m.used += info.Sys().(*syscall.Stat_t).Blocks * 512
				}
			}
			return nil
		})
	}
	m.allowed, m.due = m.limit, time.Now().Add(countPauseFactor*time.Since(began))
	if m.used >= m.limit {
		m.allowed = m.used + diskSlack
	}
}
