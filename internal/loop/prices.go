package loop

import (
	"regexp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

// listPrices are the providers' standard prices as of January 2027. Where
// there is no rate for the cache, it is the rate for input.
var listPrices = config.Prices{
	"claude-fable-5-2":  {Input: 8, Output: 40, CacheRead: 0.2, CacheWrite: 10},
	"claude-fable-5-1":  {Input: 10, Output: 50, CacheRead: 0.25, CacheWrite: 12.5},
	"claude-mythos-5-2": {Input: 8, Output: 40, CacheRead: 0.2, CacheWrite: 10},
	"claude-opus-5-5":   {Input: 4, Output: 20, CacheRead: 0.2, CacheWrite: 5},
	"claude-opus-5":     {Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
	"claude-opus-4-8":   {Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
	"claude-opus-4-7":   {Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
	"claude-opus-4-6":   {Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
	"claude-opus-4-5":   {Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
	"claude-sonnet-5-5": {Input: 2, Output: 10, CacheRead: 0.1, CacheWrite: 2.5},
	"claude-sonnet-5":   {Input: 2, Output: 10, CacheRead: 0.2, CacheWrite: 2.5},
	"claude-sonnet-4-6": {Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75},
	"claude-sonnet-4-5": {Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75},
	"claude-haiku-5-5":  {Input: 0.1, Output: 0.5, CacheRead: 0.01, CacheWrite: 0.125},
	"claude-haiku-4-5":  {Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1.25},

	"gpt-6.3-astra": {Input: 8, Output: 40, CacheRead: 0.4, CacheWrite: 10},
	"gpt-6.2-astra": {Input: 8, Output: 40, CacheRead: 0.4, CacheWrite: 10},
	"gpt-6.2-sol":   {Input: 2, Output: 10, CacheRead: 0.1, CacheWrite: 2.5},
	"gpt-6.1-sol":   {Input: 2, Output: 10, CacheRead: 0.1, CacheWrite: 2.5},
	"gpt-6.1-terra": {Input: 1, Output: 5, CacheRead: 0.05, CacheWrite: 1.25},
	"gpt-6-astra":   {Input: 10, Output: 50, CacheRead: 1, CacheWrite: 12.5},
	"gpt-6-sol":     {Input: 2, Output: 10, CacheRead: 0.2, CacheWrite: 2.5},
	"gpt-6-luna":    {Input: 0.1, Output: 0.5, CacheRead: 0.01, CacheWrite: 0.125},
	"gpt-5.6-sol":   {Input: 5, Output: 30, CacheRead: 0.5, CacheWrite: 6.25},
	"gpt-5.6-terra": {Input: 2, Output: 12, CacheRead: 0.2, CacheWrite: 2.5},
	"gpt-5.6-luna":  {Input: 0.2, Output: 1.2, CacheRead: 0.02, CacheWrite: 0.25},
	"gpt-5.5":       {Input: 5, Output: 30, CacheRead: 0.5, CacheWrite: 5},
	"gpt-5.5-pro":   {Input: 30, Output: 180, CacheRead: 30, CacheWrite: 30},
	"gpt-5.4":       {Input: 2.5, Output: 15, CacheRead: 0.25, CacheWrite: 2.5},
	"gpt-5.4-mini":  {Input: 0.75, Output: 4.5, CacheRead: 0.075, CacheWrite: 0.75},
	"gpt-5":         {Input: 1.25, Output: 10, CacheRead: 0.125, CacheWrite: 1.25},
	"gpt-5-mini":    {Input: 0.25, Output: 2, CacheRead: 0.025, CacheWrite: 0.25},
	"gpt-4.1":       {Input: 2, Output: 8, CacheRead: 0.5, CacheWrite: 2},
	"gpt-4.1-mini":  {Input: 0.4, Output: 1.6, CacheRead: 0.1, CacheWrite: 0.4},
	"gpt-4o":        {Input: 2.5, Output: 10, CacheRead: 1.25, CacheWrite: 2.5},
	"gpt-4o-mini":   {Input: 0.15, Output: 0.6, CacheRead: 0.075, CacheWrite: 0.15},
}

// longPromptPrices apply to a call with more than longPrompt tokens of input.
// The other models' higher tiers start beyond contextLimit.
var longPromptPrices = config.Prices{
	"claude-haiku-5-5": {Input: 0.5, Output: 2.5, CacheRead: 0.05, CacheWrite: 0.625},
}

const longPrompt = 100_000

var snapshotDate = regexp.MustCompile(`-20\d\d-?\d\d-?\d\d$`)

// priceOf finds the price of one call. A dated snapshot costs the same as its model.
func priceOf(model string, inputTokens int64, overrides config.Prices) (config.Price, bool) {
	tables := []config.Prices{overrides, listPrices}
	if inputTokens > longPrompt {
		tables = []config.Prices{overrides, longPromptPrices, listPrices}
	}
	for _, table := range tables {
		for _, id := range []string{model, snapshotDate.ReplaceAllString(model, "")} {
			if price, ok := table[id]; ok {
				return price, true
			}
		}
	}
	return config.Price{}, false
}

func cost(u task.Usage, p config.Price) float64 {
	uncached := max(0, u.InputTokens-u.CachedTokens-u.CacheWriteTokens)
	perMillion := float64(uncached)*p.Input +
		float64(u.CachedTokens)*p.CacheRead +
		float64(u.CacheWriteTokens)*p.CacheWrite +
		float64(u.OutputTokens)*p.Output
	return perMillion / 1e6
}
