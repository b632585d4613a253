package command_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/internal/command"
)

func TestWhatIsNoCommand(t *testing.T) {
	for name, body := range map[string]string{
		"empty":               "",
		"quote":               "> /fix\n\nthanks",
		"rest of a quote":     "> they wrote\n/fix",
		"quote in a list":     "- > a\n  /fix",
		"inline code":         "`/fix`",
		"code over lines":     "run `a\n/fix\n` please",
		"fenced code":         "```\n/fix\n```",
		"unclosed fence":      "~~~\n/fix",
		"indented code":       "see:\n\n    /fix",
		"tab-indented code":   "\t/fix",
		"HTML comment":        "<!--\n/fix\n-->",
		"HTML code":           "<pre>\n/fix\n</pre>",
		"HTML quote":          "<blockquote>\n\n/fix\n\n</blockquote>",
		"middle of a line":    "please /fix this",
		"after code":          "`a` /fix",
		"list item":           "- /fix",
		"escaped":             `\/fix`,
		"path":                "/usr/bin is wrong",
		"path that begins so": "/fix/main.go\n/fix.go",
	} {
		t.Run(name, func(t *testing.T) {
			if got, ok := command.Parse(body); ok {
				t.Errorf("Parse(%q) = %+v", body, got)
			}
		})
	}
}

func TestCommands(t *testing.T) {
	type c = command.Command
	for body, want := range map[string]c{
		"/fix":                {},
		"  /Fix ":             {},
		"\uFEFF/FIX\u00A0now": {Instructions: "now"},
		"/fix: it, please":    {Instructions: "it, please"},
		"/fix\r\n\r\ndetails": {Instructions: "details"},
		"/fix\ndetails":       {Instructions: "details"},
		"/fix\n---":           {Instructions: "---"},
		"/fix\n> context":     {Instructions: "> context"},
		"> /fix\n\n/fix":      {Instructions: "> /fix"},
		"```\na\n```\n/fix":   {Instructions: "```\na\n```"},
		"- a\n- b\n/fix":      {Instructions: "- a\n- b"},
		"Good report.\n/fix use `a  b` <!-- hidden -->\n\n    code": {Instructions: "Good report.\nuse `a  b`\n\n    code"},

		"/fix --base release/2.x --DRAFT --workflow=Fix-Bug": {Base: "release/2.x", Draft: true, Workflow: "fix-bug"},
		"/fix keep it small --base `dev`, --plan.":           {Instructions: "keep it small", Base: "dev", Plan: true},
		"/fix —draft –base=“dev” and — yes — test it":        {Instructions: "and — yes — test it", Base: "dev", Draft: true},
		"/fix the --verbose option crashes with -h":          {Instructions: "the --verbose option crashes with -h"},
		"/fix `--plan` and `a --stop b` are broken":          {Instructions: "`--plan` and `a --stop b` are broken"},
		"/fix\n--draft":       {Instructions: "--draft"},
		"/fix --stop":         {Stop: true},
		"/fix Stop!\nthanks":  {Stop: true, Instructions: "thanks"},
		"/fix stop the crash": {Instructions: "stop the crash"},
		"/fix --help":         {Help: true},
		"/fix help":           {Help: true},

		"/Add-Feature --draft dark mode": {Name: "add-feature", Workflow: "add-feature", Draft: true, Instructions: "dark mode"},
		"/fixed":                         {Name: "fixed", Workflow: "fixed"},
		"/assign me\n/fix":               {Instructions: "/assign me"},
	} {
		if want.Name == "" {
			want.Name = command.Fix
		}
		got, _ := command.Parse(body)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("Parse(%q): %s", body, diff)
		}
	}
}

func TestMistakesNameTheFlag(t *testing.T) {
	for body, want := range map[string]string{
		"/fix --darft":             "`--darft` is not a flag",
		"/fix --draft —bsae dev":   "`—bsae` is not a flag",
		"/fix -draft":              "`-draft` is not a flag",
		"/fix --draft=no":          "`--draft=no` is not a flag",
		"/fix --base":              "`--base` needs a name",
		"/fix --base --draft":      "`--base` needs a name",
		"/fix --workflow ../../x":  "`--workflow` needs a name",
		"/fix --base a --base b":   "`--base` can have only one value",
		"/fix-bug --workflow docs": "`--workflow` can have only one value",
	} {
		if got, _ := command.Parse(body); !strings.Contains(got.Mistake, want) {
			t.Errorf("Parse(%q).Mistake = %q, want %q", body, got.Mistake, want)
		}
	}
}
