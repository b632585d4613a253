package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agentfix/agentfix/internal/markup"
)

// launch says how to start a program. It inherits nothing but PATH.
type launch struct {
	args []string
	env  []string
	// dir and home default to new, empty directories.
	dir, home string
}

type process struct {
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
	// stop returns once the process has ended.
	stop func()
}

func (b *bench) start(l launch) *process {
	if l.home == "" {
		l.home = b.tempDir()
	}
	log := get(os.CreateTemp(b.dir, "log"))
	defer log.Close()
	ctx, cancel := context.WithCancel(b.ctx)
	cmd := exec.CommandContext(ctx, l.args[0], l.args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = cmp.Or(l.dir, l.home), log, log
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.home}, l.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second

	p := &process{cmd: cmd, log: log.Name(), ended: make(chan struct{})}
	p.stop = func() { cancel(); <-p.ended }
	must(cmd.Start())
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // whoever cares reads ProcessState
	}()
	b.cleanUp(p.stop)
	return p
}

// run requires that the program succeeds.
func (b *bench) run(l launch) {
	p := b.start(l)
	receive(b, p.ended)
	if !p.cmd.ProcessState.Success() {
		panic(p.failure())
	}
}

func (p *process) failure() error {
	return fmt.Errorf("%s ended early, with %s: %s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, markup.Tail(string(get(os.ReadFile(p.log))), 1500))
}

func (p *process) requireAlive() {
	select {
	case <-p.ended:
		panic(p.failure())
	default:
	}
}

// freeAddress returns a loopback address that nothing listens on.
func freeAddress() string {
	listener := get(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// memory sums the proportional set sizes of the process and its descendants, so a shared page counts once.
func (p *process) memory() int { return treeMemory(strconv.Itoa(p.cmd.Process.Pid)) }

func treeMemory(pid string) int {
	total := kibibytes("/proc/"+pid+"/smaps_rollup", "Pss") << 10
	for _, list := range get(filepath.Glob("/proc/" + pid + "/task/*/children")) {
		children, _ := os.ReadFile(list) // the thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			total += treeMemory(child)
		}
	}
	return total
}

// resident is the resident memory of the process alone.
func (p *process) resident() int {
	return kibibytes(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid), "VmRSS") << 10
}

// kibibytes is zero for a process that has ended.
func kibibytes(file, field string) int {
	text, _ := os.ReadFile(file)
	if match := regexp.MustCompile(`(?m)^` + field + `:\s+(\d+) kB`).FindSubmatch(text); match != nil {
		return get(strconv.Atoi(string(match[1])))
	}
	return 0
}
