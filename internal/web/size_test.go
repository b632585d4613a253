package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/localhub"
	. "github.com/agentfix/agentfix/internal/server/servertest" //nolint:revive // the rig's words read best bare
	"github.com/agentfix/agentfix/internal/web/runs"
)

// idleRun returns the path of a run that has ended, and whose rows the test may change.
func (s site) idleRun() string {
	s.Helper()
	s.Play(noChange)
	id := s.start(promptOrder).ID
	s.ended(id, "no_change")
	s.Idle()
	return "/runs/" + id
}

func TestPagesOfLargeEventsAreShortAndMissNone(t *testing.T) {
	const count, mostBytes = 150, 1200 << 10
	s := newSite(t, localhub.RepoSpec{})
	path, b := s.idleRun(), s.asOperator()
	s.exec(`DELETE FROM events`)
	// Those before 1,000 are gone, as an old turn's are in time.
	s.exec(upTo(count)+`INSERT INTO events (run_id, seq, turn_id, data, created_at)
		SELECT run_id, 1000 + i, id, json_object('kind', 'output', 'text', $1), 1 FROM n, turns`, strings.Repeat("x", 16<<10))

	walk := func(page answer, link string) (last answer, seen int) {
		var all strings.Builder
		for ; ; page = b.get(path + page.find(`"([^"]+)">`+link)).is(200) {
			Equal(t, "the page is short", len(page.body) < mostBytes, true)
			if all.WriteString(page.body); !strings.Contains(page.body, link) {
				break
			}
		}
		for i := range count {
			seen += min(strings.Count(all.String(), fmt.Sprintf(`id="step-%d"`, 1001+i)), 1)
		}
		return page, seen
	}
	oldest, seen := walk(b.get(path).is(200), "Show earlier")
	Equal(t, "the events on the way back", seen, count)
	newest, seen := walk(oldest, "Show later")
	Equal(t, "the events on the way forward", seen, count)
	newest.is(200, "live.js")

	seen = 0
	for after := int64(0); seen == 0 || after != 0; {
		got := s.api("GET", fmt.Sprintf("%s/events?limit=1000&after=%d", path, after), "").is(200)
		Equal(t, "the answer is short", len(got.body) < mostBytes, true)
		page := decode[runs.EventPage](got)
		seen, after = seen+len(page.Events), page.Next
	}
	Equal(t, "the API's events", seen, count)
}

func TestALargeFileDoesNotHideTheRestOfTheDiff(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	path, b := s.idleRun(), s.asOperator()
	const binary = "diff --git a/logo.png b/logo.png\nnew file mode 100644\nindex 0000000..f76dd23\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n\n"
	patch := newFile("a.lock", 3000, "locked") + newFile("b.min.js", 1, strings.Repeat("m", 600<<10)) + binary +
		newFile("main.go", 2, "diff --git a/quoted b/quoted") + newFile("z.csv", 1<<20, "1,2,3")
	s.exec(`UPDATE turns SET patch = $1`, []byte(patch))

	b.get(path).is(200, "a.lock <ins>+3000", "b.min.js <ins>+1<", `logo.png <span class="muted">binary`, "main.go <ins>+2<", "a/quoted", "z.csv", "not all of it").
		lacks("locked", "mmm", "z.csv <ins>")
	Equal(t, "the download is whole", b.get(path+"/patch").is(200).body == patch, true)
}
