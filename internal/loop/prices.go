package loop

import (
	"cmp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

func priceOf(model string, overrides config.Prices) (config.Price, bool) {
	price, ok := overrides[model]
	return price, ok
}

// cost charges cached tokens as ordinary input when the price does not say otherwise.
func cost(u task.Usage, p config.Price) float64 {
	uncached := max(0, u.InputTokens-u.CachedTokens-u.CacheWriteTokens)
	perMillion := float64(uncached)*p.Input +
		float64(u.CachedTokens)*cmp.Or(p.CacheRead, p.Input) +
		float64(u.CacheWriteTokens)*cmp.Or(p.CacheWrite, p.Input) +
		float64(u.OutputTokens)*p.Output
	return perMillion / 1e6
}
