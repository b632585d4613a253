package proof

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/internal/source"
)

// What a piece of code does, going by its text.
var (
	// mayExit matches a way to end the process whose status is not plainly a failure, or to swallow its failure.
	mayExit          = regexp.MustCompile(`(?m)([eE]xit!?|\bquit|\bhalt)\b[ (]*([^ (1-9]|$)|\bexec\w*[ (]|` + languages.Pattern(lang.MayExit)).MatchString
	exitsWithSuccess = regexp.MustCompile(`([eE]xit|halt)\s*\(\s*(0|EXIT_SUCCESS)\s*\)|\bexit 0\b`).MatchString
	isBlockEnd       = regexp.MustCompile(`^(\s|#|//|[})\]]|(fi|else|elif|done|esac|end|except|finally)\b|$)`).MatchString
	findImports      = regexp.MustCompile(`(?m)^.*\b(import\b|from ['"]|require\().*`).FindAllString
	loadsFile        = regexp.MustCompile(`\b(import|require\w*|include\w*|source)\b|\bfrom ['"]|^\s*\. `).MatchString
	// mayReadText matches ways for a test to get at a file's text.
	mayReadText = regexp.MustCompile(`(?i)open|read|source|grep|` + languages.Pattern(lang.ReadsText)).MatchString
	// findAssignment captures the name that a line gives a value to.
	findAssignment = regexp.MustCompile(`^[\w\s]*?(\w+)\s*(:[^=]*)?=`).FindStringSubmatch
)

var (
	// comment matches a line that is one in most formats.
	comment       = regexp.MustCompile(`(?m)^[ \t]*(//|/\*|\*/|\*[ \t]|#([ \t]|$)).*`)
	dashComment   = regexp.MustCompile(`(?m)^[ \t]*--([ \t].*)?$`)
	markupComment = regexp.MustCompile(`(?m)^[ \t]*(<!--[^>\n]*-->$|// .*)`)
)

// commentsIn matches the comments of the formats that package source does not know, where the extension leaves no doubt.
func commentsIn(file string) *regexp.Regexp {
	switch {
	case languages.Is(file, lang.DashComments):
		return dashComment
	case languages.Is(file, lang.Markup):
		return markupComment
	case languages.Is(file, lang.Code, lang.OtherCode, lang.Settings):
		return comment
	}
	return nil
}

// codeLines returns each line of a file without its comments.
func codeLines(path, text string) []string {
	if source.Known(path, text) {
		return strings.Split(source.Code(path, text), "\n")
	}
	return strings.Split(cmp.Or(commentsIn(path), comment).ReplaceAllString(text, ""), "\n")
}

func nonBlankCode(path, text string) []string { return filter(codeLines(path, text), notBlank) }

// allowsCommentAt reports whether a comment before that line, from zero, is in neither a continued line nor markup.
func allowsCommentAt(text string, at int) bool {
	continued := at > 0 && strings.HasSuffix(strings.TrimSpace(strings.SplitAfter(text, "\n")[at-1]), `\`)
	return !continued && !strings.Contains(text, "</")
}

var (
	// plainString matches a string in which no code can stand, such as a title or a message.
	plainString = regexp.MustCompile(`"[^"\n{$]*"|'[^'\n{$]*'`)
	call        = regexp.MustCompile(`(\w+)!?\(`)
	shellCall   = regexp.MustCompile("(?m)(?:^|\\$\\(|[;|`!]|&&|\\b(?:if|then|do)\\b)\\s*([\\w./-]+)")
	// frameworkCall matches the calls that define a test, assert something or look a name up, and so run none of the project's code.
	frameworkCall = regexp.MustCompile(`(?i)^(test\w*|it|describe|suite|if|not|in|assert\w*|expect|ok|is|(not)?(deep)?(strict)?equal|fail\w*|type(of)?|require|import|` +
		languages.Pattern(lang.FrameworkCall) + `)$`)
)

// projectCalls returns the names that some code of a test file calls, other than the test framework's.
func projectCalls(f file, code string) []string {
	calls := call
	if tripwire(f.Path, f.new) == tripwire(".sh", "") {
		calls = shellCall
	}
	matches := calls.FindAllStringSubmatch(plainString.ReplaceAllString(code, `""`), -1)
	return except(collect(matches, func(match []string) string { return match[1] }), frameworkCall.MatchString)
}
