package main

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/samber/lo"
)

const layout = "%-62s %13s  %-34s %6s  %s\n"

// figure is a quantity with its unit. The zero figure is one that was not measured.
type figure struct {
	value float64
	unit  string
}

func (f figure) String() string {
	if f.value < 100 && f.value != float64(int(f.value)) {
		return fmt.Sprintf("%.1f %s", f.value, f.unit)
	}
	return fmt.Sprintf("%.0f %s", f.value, f.unit)
}

func millis(d time.Duration) figure { return figure{d.Seconds() * 1000, "ms"} }
func mebibytes(bytes int) figure    { return figure{float64(bytes) / (1 << 20), "MiB"} }

type peerFigure struct {
	name string
	figure
}

// floor is the worst acceptable ratio of our figure to a peer's.
type floor struct{ atLeast, atMost float64 }

var (
	intakeFloor = floor{atLeast: 2}   // deliveries a second, to Probot's
	startFloor  = floor{atMost: 0.5}  // time to the first model request, to Codex CLI's
	stepFloor   = floor{atMost: 0.25} // overhead per step, to Codex CLI's
	memoryFloor = floor{atMost: 0.25} // memory per turn, to the best peer's
	noFloor     = floor{}
)

func (f floor) verdict(ratio float64) string {
	met := map[bool]string{true: "met", false: "NOT MET"}
	switch {
	case f.atLeast > 0:
		return fmt.Sprintf("%gx or more: %s", f.atLeast, met[ratio >= f.atLeast])
	case f.atMost > 0:
		return fmt.Sprintf("%gx or less: %s", f.atMost, met[ratio <= f.atMost])
	default:
		return ""
	}
}

func printHeading() {
	fmt.Printf("%s/%s, %d cores\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Printf(layout, "Measure", "agentfix", "Compared with", "Ratio", "Floor")
}

// compare prints our figure beside a peer's, and makes no claim if that has none.
func compare(what string, ours figure, theirs peerFigure, want floor) {
	if theirs.value == 0 {
		fmt.Printf(layout, what, ours, theirs.name+": not measured", "", "")
		return
	}
	ratio := ours.value / theirs.value
	fmt.Printf(layout, what, ours, fmt.Sprintf("%s: %s", theirs.name, theirs.figure), fmt.Sprintf("%.3gx", ratio), want.verdict(ratio))
}

func show(what string, ours figure) { fmt.Printf(layout, what, ours, "", "", "") }

func note(format string, args ...any) { fmt.Printf("    "+format+"\n", args...) }

func middle(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// median takes the measure once to warm up, and then the given number of times.
func median(times int, take func() time.Duration) time.Duration {
	take()
	return middle(lo.Times(times, func(int) time.Duration { return take() }))
}
