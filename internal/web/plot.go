package web

import (
	"fmt"
	"time"
)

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

func sum(parts []part) (total float64) {
	for _, p := range parts {
		total += p.value
	}
	return total
}

func (m measure) plot(first time.Time, days []totals, whole totals) plot {
	date := func(i int) string { return first.AddDate(0, 0, i).Format("Jan 2") }
	place := func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
	p := plot{Title: m.title, Note: m.note, Whole: "None yet", First: date(0), Last: date(len(days) - 1)}
	if parts := m.parts(whole); parts != nil {
		p.Whole = m.format(sum(parts))
	}
	var top float64
	for _, totals := range days {
		top = max(top, sum(m.parts(totals)))
	}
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
