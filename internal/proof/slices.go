package proof

import "slices"

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func except[T any](items []T, drop func(T) bool) []T {
	return filter(items, func(item T) bool { return !drop(item) })
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// collect applies a function to each item.
func collect[T, U any](items []T, convert func(T) U) []U {
	var converted []U
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

func ids(tests []test) []string     { return collect(tests, func(t test) string { return t.ID }) }
func pathsOf(files []file) []string { return collect(files, func(f file) string { return f.Path }) }

// isNamed tells a test from a whole file, package or build.
func isNamed(t test) bool { return len(t.Name) > 0 }

func includes(tests []test, t test) bool {
	return slices.ContainsFunc(tests, func(other test) bool { return other.ID == t.ID })
}
