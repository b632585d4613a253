package prompt

// Redone tells a resumed worker how many of its calls were run again to restore its files.
func Redone(calls int) string { return render("redone", calls) }
