package workspace

import (
	"fmt"
	"strings"
	"testing"
)

func TestLineEndingsAreStoredAsGitAddWould(t *testing.T) {
	t.Parallel()
	base := files{".gitattributes": "*.text text\n*.auto text=auto\n*.bat text eol=crlf\n*.eol eol=lf\n*.win text=auto eol=crlf\n*.raw -text eol=crlf\n*.old crlf=input\n*.later -text\n"}
	var script strings.Builder
	script.WriteString("sed -i 's/later -text/later text/' .gitattributes\n")
	for kind := range strings.FieldsSeq("text auto bat eol win raw old later none") {
		base["lf."+kind], base["crlf."+kind] = "a\n", "a\r\n"
		fmt.Fprintf(&script, `printf 'b\r\nc\n' | tee {lf,crlf,new}.%[1]s; printf 'a\r\n\0' >nul.%[1]s; printf 'a\rb\r\r\n\r' >cr.%[1]s; printf '\1\2\r\n' >control.%[1]s`+"\n", kind)
	}
	f := newFixture(t, base)
	w := f.open(f.prepare(), f.Base)
	f.run(w, script.String())
	tree := must(w.Snapshot(t.Context())).Tree
	equal(t, tree, f.run(w, "rm .git/info/attributes; git add -A 2>/dev/null; git write-tree"))
	changed, _ := f.snapshot(w)
	equal(t, []string{changed["new.bat"], changed["crlf.auto"]}, []string{"b\nc\n", "b\r\nc\n"})
}

func TestTestsSeeLineEndingsAsAFreshCloneHasThem(t *testing.T) {
	t.Parallel()
	const show = `cat old.bat new.* | tr '\r\n' RN`
	f := newFixture(t, files{".gitattributes": "*.bat text eol=crlf\n", "old.bat": "a\n", "new.cmd": "b\n", "stored.bat": "a\r\n", "mixed.bat": "a\r\nb\n"})
	env := f.prepare()
	w := f.open(env, f.Base)
	equal(t, f.run(w, "touch *; "+show), "aRNbN")
	f.wantChange(w, nil)
	equal(t, f.run(f.open(env, f.change(files{"new.bat": "c\n"})), show), "aRNcRNbN")
	equal(t, f.run(f.open(env, f.change(files{".gitattributes": "*.cmd text eol=crlf\n"})), show), "aNbRN")
}
