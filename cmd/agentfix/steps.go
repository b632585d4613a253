package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/publish"
)

const (
	maxLineWidth = 160
	eraseLine    = "\r\x1b[K"
)

var phaseNames = map[string]string{
	task.PhaseSetup:   "Setting up",
	task.PhaseWork:    "Working",
	task.PhaseProof:   "Proving",
	task.PhaseGrade:   "Grading",
	task.PhasePublish: "Publishing",
}

// stepPrinter prints a line for each step. On a terminal, a live status line stays below them.
type stepPrinter struct {
	out     io.Writer
	started time.Time
	// width returns the terminal's, and is nil in a pipe.
	width func() int
	done  chan struct{}

	mu    sync.Mutex
	phase string
	usage task.Usage
}

func startStepPrinter(out io.Writer) *stepPrinter {
	p := &stepPrinter{out: out, started: time.Now(), phase: "Starting", done: make(chan struct{})}
	if file, ok := out.(*os.File); ok && isTerminal(file) && os.Getenv("TERM") != "dumb" {
		p.width = func() int {
			if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
				return width
			}
			return 80
		}
		go p.tick()
	}
	return p
}

func (p *stepPrinter) tick() {
	for {
		select {
		case <-p.done:
			return
		case <-time.After(time.Second):
			p.show(task.Event{})
		}
	}
}

func (p *stepPrinter) show(e task.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var line string
	switch e.Kind {
	case task.EventPhase:
		p.phase = phaseNames[e.Text]
		if e.Attempt > 1 {
			p.phase += fmt.Sprintf(" (attempt %d)", e.Attempt)
		}
		line = p.phase
	case task.EventTool:
		line = shorten("  "+e.Tool+" "+e.Text, maxLineWidth)
	case task.EventNote:
		line = "  " + printable(e.Text)
	case task.EventModel:
		p.usage = p.usage.Plus(e.Usage)
	case task.EventOutput:
	}
	if line != "" {
		line += "\n"
	}
	if p.width != nil {
		status := fmt.Sprintf("[%s] %s, %s", time.Since(p.started).Round(time.Second), p.phase, publish.DescribeUsage(p.usage))
		line = eraseLine + line + shorten(status, p.width()-1)
	}
	fmt.Fprint(p.out, line)
}

func (p *stepPrinter) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.done)
	if p.width != nil {
		fmt.Fprint(p.out, eraseLine)
		p.width = nil
	}
}

// confirm asks a question, with the status line out of the way, and reports whether the answer is yes.
func (p *stepPrinter) confirm(ctx context.Context, in io.Reader, question string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.width != nil {
		fmt.Fprint(p.out, eraseLine)
	}
	fmt.Fprint(p.out, printable(question), " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // No answer is a no.
		answer <- line
	}()
	select {
	case line := <-answer:
		return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(line)))
	case <-ctx.Done():
		return false
	}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// shorten returns the start of text, on one line of at most width characters.
func shorten(text string, width int) string {
	first, _, more := strings.Cut(strings.TrimRight(printable(text), " \n"), "\n")
	if runes := []rune(first); more || len(runes) > width {
		return string(runes[:max(0, min(len(runes), width-1))]) + "…"
	}
	return first
}

// printable drops the control characters with which a model's text could drive the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}
