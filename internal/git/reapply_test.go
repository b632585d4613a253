package git

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

func TestReapplyTakesOnlyWhatThePatchAdds(t *testing.T) {
	type files = map[string]string
	const conflict = "<<<<<<< the change removed these lines near here\n%s=======\n%s>>>>>>> and added these\n"
	for name, c := range map[string]struct {
		from, to, onto, want files
		conflicts, dropped   string
	}{
		"a purged file is untouched": {from: files{"a": "1\n", "s": "secret\n"}, to: files{"a": "2\n", "s": "secret\n"}, onto: files{"a": "1\n"}, want: files{"a": "2\n"}},
		"it is edited":               {from: files{"s": "secret\n"}, to: files{"s": "secret\nmore\n"}, dropped: "s"},
		"it is copied":               {from: files{"s": "secret\n"}, to: files{"s": "secret\n", "t": "secret\n"}, dropped: "t"},
		"an empty file is no copy":   {from: files{"s": ""}, to: files{"s": "", "t": ""}, want: files{"t": ""}},
		"a purged line is near":      {from: files{"a": "secret\n1\n2\n3\n"}, to: files{"a": "secret\n1\nb\n3\n"}, onto: files{"a": "1\n2\n3\n"}, want: files{"a": "1\nb\n3\n"}},
		"it is adjacent": {from: files{"a": "secret\n2\n"}, to: files{"a": "secret\nb\n"}, onto: files{"a": "gone\n2\n"},
			want: files{"a": "gone\n" + fmt.Sprintf(conflict, "2\n", "b\n") + "2\n"}, conflicts: "a"},
		"the edit is there already":    {from: files{"a": "1\n"}, to: files{"a": "1\n2\n"}, onto: files{"a": "0\n1\n2\n"}, want: files{"a": "0\n1\n2\n"}},
		"a line is removed at the end": {from: files{"a": "1\n2\n"}, to: files{"a": "1\n"}, onto: files{"a": "0\n1\n2\n"}, want: files{"a": "0\n1\n"}},
		"odd bytes": {from: files{"é b": "x\r\n\xe9\r\ny"}, to: files{"é b": "x\r\n\xe9\r\nz", "bin": "\x00\x01"}, onto: files{"é b": "w\r\nx\r\n\xe9\r\ny"},
			want: files{"é b": "w\r\nx\r\n\xe9\r\nz", "bin": "\x00\x01"}},
		"a changed file is deleted":  {from: files{"a": "1\n"}, onto: files{"a": "2\n"}, want: files{"a": "2\n"}, conflicts: "a"},
		"both add a file":            {to: files{"a": "1\n"}, onto: files{"a": "2\n"}, want: files{"a": fmt.Sprintf(conflict, "", "1\n") + "2\n"}, conflicts: "a"},
		"a file becomes a directory": {from: files{"a": "1\n"}, to: files{"a/b": "2\n"}, onto: files{"a": "1\n"}, want: files{"a/b": "2\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			repo, err := Init(t.Context(), filepath.Join(t.TempDir(), "repo"))
			must(err)
			tree := func(contents files) string {
				var list []File
				for path := range maps.Keys(contents) {
					list = append(list, File{Path: path, Content: []byte(contents[path])})
				}
				id, err := repo.WithFiles(t.Context(), EmptyTree, list)
				must(err)
				return id
			}
			patch, err := repo.Patch(t.Context(), tree(c.from), tree(c.to))
			must(err)
			moved, err := repo.Reapply(t.Context(), tree(c.from), patch, tree(c.onto))
			must(err)
			diff, err := repo.Diff(t.Context(), tree(c.want), moved.Tree)
			must(err)
			if len(diff) > 0 || strings.Join(moved.Conflicts, " ") != c.conflicts || strings.Join(moved.Dropped, " ") != c.dropped {
				t.Errorf("got %+v, which differs by:\n%s", moved, diff)
			}
		})
	}
}
