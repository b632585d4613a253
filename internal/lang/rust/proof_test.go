package rust

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfix/agentfix/internal/lang"
)

func TestRustTestsAreToldFromCode(t *testing.T) {
	code := []string{
		"use std::{fmt, io};", "const BRACES: [char; 3] = ['{', '\\'', '\\\\'];", "fn borrow<'a>(x: &'a str) -> &'a str { x }",
		"const RAW: &str = r##\"\"# } #[test]\"##;", "/* /* #[cfg(test)] */ { */ struct Unit;", "// #[test] }\nfn commented() {}",
		"#[cfg(not(test))]\nfn only_outside() {}", "static ORIGIN: Point = Point { x: 0 };", "const PAIR: [char; 2] = ['\\n','{'];",
	}
	tests := []string{
		"#[cfg(test)]\nmod tests { #[test] fn a() { let _ = \"\\\"}\"; } }", "#[cfg(test)]\nuse crate::{a, b};", "#[cfg(test)] mod outside;",
		"#[ignore]\n#[tokio::test]\nasync fn later() {}", "#[cfg(all(test, unix))]\nmod unix { const C: char = '}'; }",
	}
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOf(rapid.SampledFrom(slices.Concat(code, tests))).Draw(t, "items")
		const header = "//! Docs.\n#![no_std]\n"
		gotCode, gotTests := splitTests(header + strings.Join(items, "\n"))
		wantTests := slices.DeleteFunc(slices.Clone(items), lang.Named(code...))
		wantCode := slices.DeleteFunc(slices.Clone(items), lang.Named(tests...))
		if !slices.Equal(strings.Fields(gotCode), strings.Fields(header+strings.Join(wantCode, "\n"))) ||
			!slices.Equal(strings.Fields(gotTests), strings.Fields(strings.Join(wantTests, "\n"))) {
			t.Fatalf("code:\n%s\ntests:\n%s", gotCode, gotTests)
		}
	})
}

func TestAnyTextSplitsAsRust(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"#[test]", "#![", "{", "}", "]", ";", `"`, `r#"`, "'", `\`, "/*", "*/", "//!", "\n", "é"})
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		if code, tests := splitTests(text); len(strings.Join(strings.Fields(code+" "+tests), "")) != len(strings.Join(strings.Fields(text), "")) {
			t.Fatalf("text was lost: %q and %q", code, tests)
		}
	})
}
