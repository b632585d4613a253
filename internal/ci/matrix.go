package ci

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// maxEntries is GitHub's own limit.
const maxEntries = 256

// unusualEntry matches the parts of a matrix that test something other than the plain product.
var unusualEntry = regexp.MustCompile(`(?i)pypy|graal|jruby|truffle|nightly|beta|alpha|\brc\b|head\b|master|main\b|canary|\btip\b|\bpre|\bea\b|\d\.\d+t\b|` +
	`musl|wasm|wasi|i686|386|x86\b|aarch64|\barm|ppc|s390|riscv|mips|android|bsd|valgrind|sanitiz|[atm]san\b|ubsan|clang|lowest|oldest|\bmin|msrv|cov|lint|docs|` +
	`(experimental|cross|failures?) true`)

// entries returns a matrix's combinations, the plainest and newest first. Without a matrix there is one.
func (s scope) entries(matrix value) []value {
	matrix = s.expand(matrix)
	all := []value{object()}
	var axes []string
	for _, axis := range fields(matrix) {
		if axis.name == "include" || axis.name == "exclude" {
			continue
		}
		var grown []value
		for _, entry := range all {
			for _, choice := range items(s.expand(axis.value)) {
				grown = append(grown, with(entry, axis.name, s.expand(choice)))
			}
		}
		all, axes = grown[:min(len(grown), 4*maxEntries)], append(axes, axis.name)
	}
	for _, excluded := range items(get(matrix, "exclude")) {
		all = slices.DeleteFunc(all, func(entry value) bool { return agrees(entry, excluded, axes) })
	}
	includes := items(s.expand(get(matrix, "include")))
	if len(axes) == 0 && len(includes) > 0 {
		all = nil
	}
	combined := len(all)
	for _, extra := range includes[:min(len(includes), maxEntries)] {
		fits := false
		for i, entry := range all[:combined] {
			if agrees(entry, extra, axes) {
				for _, f := range fields(extra) {
					all[i] = with(all[i], f.name, f.value)
				}
				fits = true
			}
		}
		if !fits {
			all = append(all, extra)
		}
	}
	return plainestFirst(all, axes)
}

// agrees reports whether an entry has the values that part gives for the matrix's axes.
func agrees(entry, part value, axes []string) bool {
	return !slices.ContainsFunc(fields(part), func(f field) bool {
		return slices.Contains(axes, f.name) && words(get(entry, f.name)) != words(f.value)
	})
}

func plainestFirst(entries []value, axes []string) []value {
	type ranked struct {
		entry    value
		oddities int
		versions []int
	}
	all := make([]ranked, len(entries))
	for i, entry := range entries {
		all[i].entry = entry
		for _, f := range fields(entry) {
			content := words(f.value)
			if content == "true" {
				content = f.name + " true"
			}
			all[i].oddities += len(unusualEntry.FindAllString(content, -1))
			if (len(axes) == 0 || slices.Contains(axes, f.name)) && !strings.Contains(content, "ubuntu") {
				all[i].versions = append(all[i].versions, versionRank(content)...)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(a.oddities-b.oddities, slices.Compare(b.versions, a.versions)) })
	for i := range all {
		entries[i] = all[i].entry
	}
	return entries
}

// versionRank orders versions, with the current release above all numbers.
func versionRank(version string) []int {
	if slices.Contains([]string{"stable", "latest", "1.x", "3.x", "lts/*"}, version) {
		return []int{1000, 0}
	}
	return append(numbers(version), 0, 0)[:2]
}
