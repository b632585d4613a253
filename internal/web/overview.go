package web

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/samber/lo"

	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/web/runs"
)

const day = 24 * time.Hour

// periods are the numbers of days that the overview offers. The second is the default.
var periods = []int{7, 30, 90}

type overviewPage struct {
	frame
	Days     int
	Periods  []int
	Plots    []plot
	Outcomes []outcomeCount
}

type outcomeCount struct {
	State string
	Runs  int64
	Share string
}

// totals add up tallies.
type totals struct {
	byState                     map[string]int
	runs, pulls, merged, closed int
	wait                        time.Duration
	usd                         float64
}

func (t *totals) add(tally store.Tally) {
	if t.byState == nil {
		t.byState = map[string]int{}
	}
	t.byState[tally.State] += tally.Runs
	t.runs, t.usd, t.wait = t.runs+tally.Runs, t.usd+tally.CostUSD, t.wait+tally.PullWait
	if tally.PullState != "" {
		t.pulls += tally.Runs
	}
	switch tally.PullState {
	case store.PullMerged:
		t.merged += tally.Runs
	case store.PullClosed:
		t.closed += tally.Runs
	default:
	}
}

// measure is one plot's way of reading totals.
type measure struct {
	title, note string
	// parts returns the bar, from the bottom up, or nothing where there is nothing to measure.
	parts  func(totals) []part
	format func(float64) string
}

var measures = []measure{
	{"Runs", "By the day they started, coloured by outcome.", outcomeParts, func(n float64) string { return humanize.Comma(int64(n)) }},
	{
		"Merge rate", "Of the pull requests that were merged or closed.",
		func(t totals) []part { return ratio("merged", float64(t.merged), t.merged+t.closed) }, percent,
	},
	{
		"Time to pull request", "Mean time from the request to its pull request.",
		func(t totals) []part { return ratio("busy", t.wait.Seconds(), t.pulls) },
		func(seconds float64) string { return duration(time.Duration(seconds * float64(time.Second))) },
	},
	{"Spend", "On models whose price is known.", func(t totals) []part { return ratio("busy", t.usd, min(t.runs, 1)) }, dollars},
}

func outcomeParts(t totals) (parts []part) {
	for _, colour := range []string{"good", "warn", "bad", "calm", "busy"} {
		count := lo.Sum(lo.FilterValues(t.byState, func(state string, _ int) bool { return tone(state) == colour }))
		if count > 0 {
			parts = append(parts, part{colour, float64(count)})
		}
	}
	return parts
}

func ratio(colour string, sum float64, count int) []part {
	if count == 0 {
		return nil
	}
	return []part{{colour, sum / float64(count)}}
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func (p pages) showOverview(v *visit) error {
	page := overviewPage{frame: v.frame("overview", "Overview"), Days: periods[1], Periods: periods}
	if days, _ := strconv.Atoi(v.r.FormValue("days")); slices.Contains(periods, days) {
		page.Days = days
	}
	first := time.Now().UTC().Truncate(day).AddDate(0, 0, 1-page.Days)
	tallies, err := p.listings.Tallies(v.ctx(), v.viewer, first)
	if err != nil {
		return err
	}
	var whole totals
	days := make([]totals, page.Days)
	for _, tally := range tallies {
		whole.add(tally)
		days[min(int(tally.Day.Sub(first)/day), len(days)-1)].add(tally) // another machine's clock may be past midnight
	}
	for _, state := range runs.States {
		if n := whole.byState[state]; n > 0 {
			page.Outcomes = append(page.Outcomes, outcomeCount{state, int64(n), percent(float64(n) / float64(whole.runs))})
		}
	}
	for _, m := range measures {
		page.Plots = append(page.Plots, m.plot(first, days, whole))
	}
	return v.render("overview", page)
}

// plot is a bar for each day. Its places are percentages, so that the SVG fits any width and its text keeps its size.
type plot struct {
	Title, Note string
	// Whole is the figure for the whole period, and Top that of the tallest bar.
	Whole, Top  string
	First, Last string
	Bars        []bar
}

type bar struct {
	X, Width string
	Label    string
	Pieces   []piece
}

type piece struct{ Tone, Y, Height string }

// part is a piece of a bar before it is placed.
type part struct {
	tone  string
	value float64
}

func sum(parts []part) float64 { return lo.SumBy(parts, func(p part) float64 { return p.value }) }

func (m measure) plot(first time.Time, days []totals, whole totals) plot {
	date := func(i int) string { return first.AddDate(0, 0, i).Format("Jan 2") }
	place := func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
	p := plot{Title: m.title, Note: m.note, Whole: "None yet", First: date(0), Last: date(len(days) - 1)}
	if parts := m.parts(whole); parts != nil {
		p.Whole = m.format(sum(parts))
	}
	top := lo.Max(lo.Map(days, func(t totals, _ int) float64 { return sum(m.parts(t)) }))
	if top == 0 {
		return p
	}
	p.Top = m.format(top)
	const gap = 0.2
	width := 1 / float64(len(days))
	for i, totals := range days {
		parts := m.parts(totals)
		if parts == nil {
			continue
		}
		b := bar{X: place((float64(i) + gap/2) * width), Width: place((1 - gap) * width), Label: date(i) + ": " + m.format(sum(parts))}
		y := 1.0
		for _, part := range parts {
			y -= part.value / top
			b.Pieces = append(b.Pieces, piece{Tone: part.tone, Y: place(y), Height: place(part.value / top)})
		}
		p.Bars = append(p.Bars, b)
	}
	return p
}
