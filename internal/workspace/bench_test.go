package workspace

import (
	"fmt"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/git/gittest"
)

// BenchmarkLargeTree times a first turn's start, then later turns on a base that has moved by a commit.
func BenchmarkLargeTree(b *testing.B) {
	for _, count := range []int{20_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			tree := files{}
			for i := range count {
				tree[fmt.Sprintf("part%d/dir%d/file%d.c", i/1000, i/25, i)] = fmt.Sprintf("int value%d;\n", i)
			}
			f := newFixture(b, tree)
			source := f.source()
			started := time.Now()
			env := must(f.manager.Prepare(b.Context(), source))
			cold := time.Since(started)
			env.Close()

			var start, snapshot, open time.Duration
			for b.Loop() {
				source.Base = gittest.Change(b, f.Repo, source.Base, files{"part0/dir0/file0.c": source.Base})
				started = time.Now()
				env := must(f.manager.Prepare(b.Context(), source))
				w := must(env.Resume(b.Context(), "", source.Base))
				start += time.Since(started)

				f.run(w, "echo 'int more;' | tee -a part1/dir40/file1000.c >new.c")
				started = time.Now()
				change := must(w.Snapshot(b.Context()))
				snapshot += time.Since(started)

				started = time.Now()
				proof := must(env.Open(b.Context(), change.Tree))
				open += time.Since(started)
				check(b, proof.Close())
				check(b, w.Close())
				env.Close()
			}
			b.ReportMetric(float64(cold.Milliseconds()), "cold-ms")
			for unit, total := range map[string]time.Duration{"start-ms": start, "snapshot-ms": snapshot, "open-ms": open} {
				b.ReportMetric(float64(total.Milliseconds())/float64(b.N), unit)
			}
		})
	}
}
