package workspace

import (
	"io"
	"runtime"
	"testing"
)

// It is not parallel, so that all that is allocated is its own.
func TestALargeFixtureIsInMemoryOnlyAsThePatch(t *testing.T) {
	const size = 24 << 20
	f := newFixture(t, files{"a": "1\n"})
	w := f.open(f.prepare(), f.Base)
	f.run(w, "mkdir testdata; yes 'a line of a fixture' | head -c 24M >testdata/large")

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	tree := must(w.Snapshot(t.Context())).Tree
	must(f.Repo.Diff(t.Context(), f.Base, tree))
	patch := must(f.Repo.Patch(t.Context(), f.Base, tree))
	view := must(f.Repo.Files(t.Context(), tree))
	defer view.Close()
	stored := must(view.Open("testdata/large"))
	defer stored.Close()
	equal(t, must(io.Copy(io.Discard, stored)), size)
	runtime.ReadMemStats(&after)

	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(len(patch))+size/2 {
		t.Errorf("%d MiB were allocated for a file of %d", allocated>>20, size>>20)
	}
	equal(t, must(f.Repo.Apply(t.Context(), f.Base, patch)), tree)
}
