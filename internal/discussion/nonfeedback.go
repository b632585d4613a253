package discussion

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/markup"
)

// praise holds the words of an approval or a thank-you, and filler those that may go with them.
// Anything else in a comment makes it feedback: a needless turn is better than a lost request.
var (
	praise = strings.Fields(`lgtm sgtm lg ack approved approve approving thanks thank thx ty tysm cheers good great
		nice perfect awesome excellent cool neat lovely fine ok okay ship shipit merging merged done wonderful
		brilliant fantastic amazing appreciated 1 tada rocket heart thumbsup`)
	filler = strings.Fields(`a agentfix all and bot catch change everything fix fixing for help i indeed is it job looking look
		looks lot many me much now one pr quick really s so sounds stuff that the this to turnaround update very well work works
		you your`)
)

var (
	mention = regexp.MustCompile(`(?:^|[^\w/])@([A-Za-z0-9][\w/-]*(?:\[bot\])?)`)
	// leadMention is not a decorator, such as @cache(1) or @pytest.fixture.
	leadMention  = regexp.MustCompile(`(?i)^(?:/?(?:cc|fyi|hey|hi|ping)[\s:,]+)?@[A-Za-z0-9][\w/-]*(?:$|[^\w/.(-]|\.(?:\s|$))`)
	otherCommand = regexp.MustCompile(`^/[A-Za-z][\w-]*(?:[ \t]+\S+){0,3}$`)
	paragraphEnd = regexp.MustCompile(`\n\s*\n`)
)

// isThanks reports whether a comment only approves or thanks.
func isThanks(body string) bool {
	text := strings.ToLower(mention.ReplaceAllString(markup.Visible(body), " "))
	if strings.ContainsAny(text, "?`👎❌😕🤔") || strings.Contains(text, "-1") || strings.Contains(text, "![") {
		return false
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if !lo.Every(slices.Concat(praise, filler), words) {
		return false
	}
	// "Thanks, fix this" and "ok, change it" are made of the same words as "thanks for the fix".
	for i, word := range words {
		if slices.Contains([]string{"fix", "change", "update"}, word) &&
			(i == 0 || !slices.Contains([]string{"the", "this", "quick", "good", "great", "nice"}, words[i-1])) {
			return false
		}
	}
	return len(words) == 0 || lo.Some(praise, words)
}

// IsForOthers reports whether every part of a comment speaks to someone other
// than self: it opens with their name, or is a short command for another bot.
func IsForOthers(body, self string) bool {
	prose := strings.TrimSpace(markup.Prose(body))
	if prose == "" || strings.Contains(body, "```suggestion") {
		return false
	}
	namesSelf := slices.ContainsFunc(mention.FindAllStringSubmatch(prose, -1), func(match []string) bool { return sameLogin(match[1], self) })
	return !namesSelf && lo.EveryBy(paragraphEnd.Split(prose, -1), func(paragraph string) bool {
		return leadMention.MatchString(strings.TrimSpace(paragraph)) || onlyCommands(paragraph)
	})
}

func onlyCommands(paragraph string) bool {
	return lo.EveryBy(slices.Collect(strings.Lines(paragraph)), func(line string) bool {
		return otherCommand.MatchString(strings.TrimSpace(line)) && !strings.EqualFold(strings.Fields(line)[0], "/fix")
	})
}

// sameLogin compares logins as people write them, with or without the suffix that GitHub gives an App.
func sameLogin(a, b string) bool {
	return strings.EqualFold(strings.TrimSuffix(a, "[bot]"), strings.TrimSuffix(b, "[bot]"))
}
