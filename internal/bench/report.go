package main

import (
	"fmt"
	"runtime"
	"slices"
	"time"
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

// rival is a peer's figure.
type rival struct {
	name string
	figure
}

// target bounds a ratio. The zero target bounds nothing.
type target struct{ atLeast, atMost float64 }

func printHeading() {
	fmt.Printf("%s/%s, %d cores\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Printf(layout, "Measure", "agentfix", "Compared with", "Ratio", "Target")
}

// compare prints our figure beside a peer's, and makes no claim if that has none.
func compare(what string, ours figure, theirs rival, want target) {
	if theirs.value == 0 {
		fmt.Printf(layout, what, ours, theirs.name+": not measured", "", "")
		return
	}
	ratio, verdict := ours.value/theirs.value, ""
	if want.atLeast > 0 {
		verdict = fmt.Sprintf("%gx or more: %s", want.atLeast, met(ratio >= want.atLeast))
	} else if want.atMost > 0 {
		verdict = fmt.Sprintf("%gx or less: %s", want.atMost, met(ratio <= want.atMost))
	}
	fmt.Printf(layout, what, ours, fmt.Sprintf("%s: %s", theirs.name, theirs.figure), fmt.Sprintf("%.3gx", ratio), verdict)
}

// bound prints a time that has a limit of its own.
func bound(what string, took, limit time.Duration) {
	fmt.Printf(layout, what, millis(took), "", "", fmt.Sprintf("under %s: %s", millis(limit), met(took < limit)))
}

func show(what string, ours figure) { fmt.Printf(layout, what, ours, "", "", "") }

func note(format string, args ...any) { fmt.Printf("    "+format+"\n", args...) }

func met(holds bool) string {
	if holds {
		return "met"
	}
	return "NOT MET"
}

func percentile(times []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)*percent/100]
}

// median takes the measure once to warm up, and then the given number of times.
func median(times int, take func() time.Duration) time.Duration {
	take()
	taken := make([]time.Duration, times)
	for i := range taken {
		taken[i] = take()
	}
	return percentile(taken, 50)
}
